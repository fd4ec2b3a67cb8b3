package emberwood.spark.cluster

import emberwood.core.Metrics
import emberwood.spark.{EmberwoodGpuDiscovery, EmberwoodPlugin, Rival}
import org.apache.spark.SparkConf
import org.scalatest.concurrent.Eventually
import org.scalatest.time.SpanSugar._

import java.io.File
import java.nio.file.Files
import scala.jdk.CollectionConverters._

/** An executor in a JVM of its own, with the plugin, and a simulated GPU that was found without a script. */
class PluginSuite extends ClusterSuite(executors = 1, cores = 2) with Eventually {
  private val Plugin = classOf[EmberwoodPlugin].getName
  private val Reserved = 8L << 20

  override protected def conf: SparkConf =
    super.conf
      .set("spark.plugins", Plugin)
      .set("spark.emberwood.gpu.reserve", "8m")
      .set("spark.resources.discoveryPlugin", classOf[EmberwoodGpuDiscovery].getName)
      .set("spark.worker.resource.gpu.amount", "1")
      .set("spark.executor.resource.gpu.amount", "1")
      .set("spark.task.resource.gpu.amount", "0.5")
      .set("spark.metrics.conf.executor.sink.csv.class", "org.apache.spark.metrics.sink.CsvSink")
      .set("spark.metrics.conf.executor.sink.csv.period", "1")
      .set("spark.metrics.conf.executor.sink.csv.directory", folder.toString)

  /** Checks the latest values that Spark's sink has written, until they pass. */
  private def published(check: Map[String, Long] => Any): Unit =
    eventually(timeout(30.seconds), interval(200.millis)) {
      val latest = Metrics.byName().asScala.keys.map { name =>
        val file = folder.resolve(s"${spark.sparkContext.applicationId}.0.plugin.$Plugin.$name.csv")
        name -> Files.readAllLines(file).asScala.last.split(',')(1).toLong
      }
      check(latest.toMap)
    }

  test("the reservation is there before any task has run") {
    published(metrics => assert(metrics("device.reservedBytes") == Reserved && metrics("rounds.count") == 0))
  }

  test("a fit trains on the GPU after a rival has taken all the rest of it") {
    val takeAll = Rival.takingAll(new File(sys.props("emberwood.jar")).toURI.toURL)
    assert(spark.sparkContext.parallelize(Seq(0), 1).map(takeAll).collect().toSeq == Seq(0L))

    val data = table(50000)
    val expected = plain.setDevice("cpu").fit(data)
    assert(plain.setDevice("cuda").fit(data).toBytes.sameElements(expected.toBytes))
    published { metrics =>
      assert(metrics("rounds.count") == 20 && metrics("rounds.nanos") > 0)
      assert(metrics("device.peakBytes") > 50000 * 32 && metrics("device.peakBytes") <= Reserved)
      assert(metrics("host.peakBytes") > 50000 * 32)
      assert(metrics("device.usedBytes") == 0 && metrics("host.usedBytes") == 0)
    }
  }

  test("exchanges between workers are published") {
    published(metrics => assert(metrics("exchange.count") == 0))
    fitOn(2, plain.setDevice("cpu").setNumWorkers(2), table())
    published(metrics => assert(metrics("exchange.count") > 20 && metrics("exchange.sentBytes") > 10000))
  }

  test("spills and copies of pages are published") {
    val wide = table(20000).selectExpr("label" +: (0 until 64).map(n => s"hash(id, $n) / 2e9 as f$n"): _*)
    val paged = classifier.setFeaturesCols(wide.columns.tail).setNumRounds(1)
    paged.setDevice("cuda").setDeviceMemoryBudget("1500k").setMemoryBudget("4m").fit(wide)
    published { metrics =>
      assert(
        Seq("spill.writtenBytes", "spill.readBytes", "device.pagedBytes").forall(metrics(_) > 20000 * 64)
      )
    }
  }
}
