package emberwood.spark.team

import emberwood.core.ParameterException
import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.SparkSession

import scala.concurrent.duration._
import scala.util.Try

/**
 * The settings in `docs/cluster.md`. They belong to a cluster rather than a model, so they are not
 * parameters.
 */
final private[spark] case class TeamSettings(
    firstPort: Int,
    lastPort: Int,
    bytesPerWorker: Long,
    gatherTimeout: FiniteDuration,
    progressInterval: FiniteDuration,
    silenceTimeout: FiniteDuration,
    maxAttempts: Int
)

private[spark] object TeamSettings {
  private val Ports = """(\d+)\s*-\s*(\d+)""".r

  def of(session: SparkSession): TeamSettings = {
    def read[T](name: String, default: String, expected: String)(parse: String => T): T = {
      val text = session.conf.get(s"spark.emberwood.$name", default)
      Try(parse(text.trim)).getOrElse {
        throw new ParameterException(s"spark.emberwood.$name is '$text'; give $expected")
      }
    }
    def time(name: String) = read(name, "10s", "a time such as 10s or 500ms") { text =>
      // A bare number is seconds, as in Spark's own timeouts.
      JavaUtils
        .timeStringAs(text.toLongOption.fold(text)(_.toString + "s"), MILLISECONDS)
        .millis
        .max(0.millis)
    }
    val (firstPort, lastPort) = read("ports", "any", "any, or a range such as 40000-40100") {
      case "any" => (0, 0)
      case Ports(first, last) if 0 < first.toInt && first.toInt <= last.toInt && last.toInt < 65536 =>
        (first.toInt, last.toInt)
      case other => throw new IllegalArgumentException(other)
    }
    val conf = session.sparkContext.getConf
    TeamSettings(
      firstPort,
      lastPort,
      read("minBytesPerWorker", "32m", "a size such as 32m")(JavaUtils.byteStringAsBytes(_).max(1)),
      time("gatherTimeout"),
      time("progressInterval"),
      conf.getTimeAsSeconds("spark.network.timeout", "120s").seconds,
      conf.getInt("spark.stage.maxConsecutiveAttempts", 4)
    )
  }
}
