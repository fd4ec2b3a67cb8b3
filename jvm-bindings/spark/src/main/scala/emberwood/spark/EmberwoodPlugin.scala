package emberwood.spark

import com.codahale.metrics.Gauge
import emberwood.core.NativeLog.Level
import emberwood.core.{EmberwoodException, Gpus, Metrics, ParameterException}
import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, PluginContext, SparkPlugin}
import org.apache.spark.{SparkConf, SparkContext}

import java.util.{Collections, Map => JavaMap}
import scala.jdk.CollectionConverters._
import scala.util.Try

/**
 * For `spark.plugins`, and optional. When an executor starts, it checks its GPUs, reserves
 * `spark.emberwood.gpu.reserve` on each, and publishes Emberwood's metrics.
 */
final class EmberwoodPlugin extends SparkPlugin {
  override def driverPlugin(): DriverPlugin = new EmberwoodPlugin.OnDriver

  override def executorPlugin(): ExecutorPlugin = new EmberwoodPlugin.OnExecutor
}

private object EmberwoodPlugin {
  private val ReserveSetting = "spark.emberwood.gpu.reserve"

  private def bytesToReserve(conf: SparkConf): Long =
    Try(conf.getSizeAsBytes(ReserveSetting, "0")).getOrElse {
      throw new ParameterException(
        s"$ReserveSetting must be a size such as 8g, not '${conf.get(ReserveSetting)}'"
      )
    }

  /** A bad setting stops the application here, rather than every executor in turn. */
  final class OnDriver extends DriverPlugin {
    override def init(spark: SparkContext, context: PluginContext): JavaMap[String, String] = {
      bytesToReserve(context.conf)
      Collections.emptyMap()
    }
  }

  final class OnExecutor extends ExecutorPlugin {
    @volatile private var reservations = Seq.empty[Gpus.Reservation]

    override def init(context: PluginContext, fromDriver: JavaMap[String, String]): Unit = {
      SparkLog.install()
      Metrics.byName().forEach { (name, value) =>
        context.metricRegistry.register[Gauge[Long]](name, () => value.getAsLong)
      }
      val (gpus, bytes) = (gpusOf(context), bytesToReserve(context.conf))
      if (gpus.isEmpty && bytes > 0)
        SparkLog.log(Level.WARN, s"$ReserveSetting is ignored: the executor has no GPU")
      reservations = gpus.flatMap(prepare(_, bytes))
    }

    override def shutdown(): Unit = reservations.foreach(_.close())
  }

  /** In local mode the driver is the executor, and has the first GPU without being assigned it. */
  private def gpusOf(context: PluginContext): Seq[Int] = context.resources.asScala.get("gpu") match {
    case Some(assigned) => assigned.addresses.toSeq.flatMap(_.toIntOption)
    case None => Seq(0).filter(_ => context.executorID == "driver" && Try(Gpus.supported()).isSuccess)
  }

  /** An executor that failed would only be replaced by one that fails too, and its fits can use the CPU. */
  private def prepare(gpu: Int, bytes: Long): Option[Gpus.Reservation] =
    try {
      val name = Gpus.check(gpu)
      val reservation = Option.when(bytes > 0)(Gpus.reserve(gpu, bytes))
      SparkLog.log(Level.INFO, s"$name passed its self-check, and $bytes bytes of it are reserved")
      reservation
    } catch {
      case error: EmberwoodException =>
        SparkLog.log(
          Level.ERROR,
          s"GPU $gpu is not ready, and nothing is reserved on it: ${error.getMessage}"
        )
        None
    }
}
