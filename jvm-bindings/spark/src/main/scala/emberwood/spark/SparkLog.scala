package emberwood.spark

import emberwood.core.NativeLog
import org.slf4j.LoggerFactory

/** Sends the native library's messages to Spark's log, under the logger `emberwood`. */
private[spark] object SparkLog extends NativeLog.Sink {
  private val logger = LoggerFactory.getLogger("emberwood")

  def install(): Unit = NativeLog.setSink(this)

  def info(message: String): Unit = logger.info(message)

  def warn(message: String): Unit = logger.warn(message)

  override def log(level: NativeLog.Level, message: String): Unit = level match {
    case NativeLog.Level.ERROR => logger.error(message)
    case NativeLog.Level.WARN => logger.warn(message)
    case NativeLog.Level.INFO => logger.info(message)
    case _ => logger.debug(message)
  }
}
