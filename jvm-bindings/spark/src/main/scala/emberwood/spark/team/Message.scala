package emberwood.spark.team

import emberwood.core.EmberwoodException
import org.apache.commons.io.input.ClassLoaderObjectInputStream
import org.apache.commons.lang3.SerializationUtils

import java.io.ByteArrayInputStream
import scala.util.Using

/** What a task says to the driver, which answers with an `R`. `task` is Spark's id for one try of a task. */
sealed private[team] trait Message[R] extends Serializable

/** Asks for a seat, again and again until the answer is not `Wait`. `executor` is its name in messages. */
final private[team] case class Arrival(
    task: Long,
    partition: Int,
    executor: String,
    gpu: Option[Int],
    host: String,
    port: Int
) extends Message[Admission]

/** The answer is whether to go on. */
final private[team] case class Beat(task: Long) extends Message[Boolean]

/** For the job's [[Supervisor]]. */
final private[team] case class Tell[R](note: Note[R], workers: Int) extends Message[R]

/** Every worker ends with the same result, so only the first sends it. */
final private[team] case class Done(task: Long, result: Option[Array[Byte]]) extends Message[Unit]

final private[team] case class Failed(task: Long, error: EmberwoodException) extends Message[Unit]

sealed private[team] trait Admission extends Serializable
private[team] case object Wait extends Admission
private[team] case object Leave extends Admission

/** `workers` is by rank, and `share` is this one's pieces of the [[Supply]]. */
final private[team] case class Seat(rank: Int, workers: IndexedSeq[Arrival], share: Range) extends Admission

private[team] object Message {
  def encode(value: Any): Array[Byte] = SerializationUtils.serialize(Some(value))

  def decode[T](bytes: Array[Byte]): T = {
    // The default is the caller's loader, which inside a Scala collection cannot see the classes of `--jars`.
    val stream = new ClassLoaderObjectInputStream(getClass.getClassLoader, new ByteArrayInputStream(bytes))
    Using.resource(stream)(_.readObject().asInstanceOf[Some[T]].get)
  }
}
