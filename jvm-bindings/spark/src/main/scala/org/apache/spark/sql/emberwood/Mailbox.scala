package org.apache.spark.sql.emberwood

import org.apache.spark.rpc.{IsolatedThreadSafeRpcEndpoint, RpcCallContext, RpcEnv}
import org.apache.spark.util.RpcUtils
import org.apache.spark.{SparkContext, SparkEnv}

import java.util.UUID

/**
 * Answers tasks on the driver, one at a time, over Spark's own connections and so with its authentication and
 * encryption. Messages are bytes, because Spark's network threads cannot see the classes of `--jars`.
 */
final class Mailbox(context: SparkContext)(answer: Array[Byte] => Array[Byte]) extends AutoCloseable {
  val name: String = s"emberwood-${UUID.randomUUID}"

  private val network = context.env.rpcEnv
  private val reference = network.setupEndpoint(
    name,
    new IsolatedThreadSafeRpcEndpoint {
      override val rpcEnv: RpcEnv = network

      override def receiveAndReply(call: RpcCallContext): PartialFunction[Any, Unit] = {
        case request: Array[Byte] => call.reply(answer(request))
      }
    }
  )

  override def close(): Unit = network.stop(reference)
}

object Mailbox {

  /** For a task. Each call waits for its answer, for at most `spark.rpc.askTimeout`. */
  def connect(name: String): Array[Byte] => Array[Byte] = {
    val reference = RpcUtils.makeDriverRef(name, SparkEnv.get.conf, SparkEnv.get.rpcEnv)
    reference.askSync[Array[Byte]](_)
  }
}
