package emberwood.spark

import emberwood.core.NativeLog
import org.slf4j.LoggerFactory
import org.slf4j.event.Level

/** Sends the native library's messages to Spark's log, under the logger `emberwood`. */
private[spark] object SparkLog extends NativeLog.Sink {
  private val logger = LoggerFactory.getLogger("emberwood")

  def install(): Unit = NativeLog.setSink(this)

  def info(message: String): Unit = logger.info(message)

  def warn(message: String): Unit = logger.warn(message)

  override def log(level: NativeLog.Level, message: String): Unit =
    logger.atLevel(Level.valueOf(level.name)).log(message)
}
