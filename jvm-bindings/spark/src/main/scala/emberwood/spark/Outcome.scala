package emberwood.spark

import emberwood.core.EmberwoodException
import org.apache.commons.lang3.SerializationUtils

import java.io.{ByteArrayInputStream, ObjectInputStream}
import scala.util.Using

/**
 * Carries a worker's model or error to the driver. An error is returned rather than thrown because Spark
 * would retry it and then wrap it. Both travel as bytes, which need no registration with Kryo.
 */
private[spark] object Outcome {

  def of(train: => Booster): Array[Byte] = SerializationUtils.serialize(
    try train
    catch { case error: EmberwoodException => error }
  )

  def get(outcome: Array[Byte]): Booster =
    // Read here, because classes are looked up through the loader of whoever calls readObject.
    Using.resource(new ObjectInputStream(new ByteArrayInputStream(outcome)))(_.readObject()) match {
      case error: EmberwoodException =>
        error.setStackTrace(error.getStackTrace ++ new Throwable().getStackTrace)
        throw error
      case booster => booster.asInstanceOf[Booster]
    }
}
