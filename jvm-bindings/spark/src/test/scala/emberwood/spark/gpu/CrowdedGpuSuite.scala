package emberwood.spark.gpu

import emberwood.core.{Gpus, Metrics, OutOfMemoryException, ParameterException}
import emberwood.spark.{EmberwoodPlugin, Rival, SparkSuite}
import org.apache.spark.SparkContext

import scala.util.Using

/** Local mode on the simulator, while another library holds most of the GPU. */
class CrowdedGpuSuite extends SparkSuite {
  private lazy val rival = new Rival(classOf[Gpus].getProtectionDomain.getCodeSource.getLocation)

  private def metric(name: String) = Metrics.byName().get(name).getAsLong

  private def withPlugin[T](reserve: String)(run: => T): T = {
    val plugin = classOf[EmberwoodPlugin].getName
    val context = new SparkContext(
      conf.setAppName("plugin").set("spark.plugins", plugin).set("spark.emberwood.gpu.reserve", reserve)
    )
    try run
    finally context.stop()
  }

  // These come first, since a JVM has one SparkContext at a time and the suite's own starts on first use.
  test("the plugin holds its reservation until Spark stops") {
    val free = rival.freeBytes
    withPlugin("2m")(assert(rival.freeBytes == free - (2 << 20)))
    assert(rival.freeBytes == free && metric("device.reservedBytes") == 0)
  }

  test("a reservation that does not fit is logged, and one that is no size is refused") {
    val log = logOf(withPlugin("1t")(assert(metric("device.reservedBytes") == 0)))
    assert(log.contains("nothing is reserved on it") && log.contains(s"${1L << 40} bytes requested"))
    refused[ParameterException]("spark.emberwood.gpu.reserve", "'half'")(withPlugin("half")(()))
  }

  test("agaricus trains with 5.875 MB free") {
    val expected = agaricusModel("cpu").toBytes
    Using.resource(rival.takeAllBut(5875000)) { _ =>
      val log = logOf(assert(agaricusModel("cuda").toBytes.sameElements(expected)))
      assert(log.contains("training on cuda:0") && log.contains("bins resident"))
    }
  }

  test("with less than the minimum free, cuda fails before the first round and auto trains on the CPU") {
    val expected = agaricusModel("cpu").toBytes
    Using.resource(rival.takeAllBut(200000)) { _ =>
      val rounds = metric("rounds.count")
      val error = refused[OutOfMemoryException]("cuda:0")(agaricusModel("cuda"))
      assert(error.getFreeBytes <= 200000 && error.getRequestedBytes > error.getFreeBytes)
      assert(metric("rounds.count") == rounds)
      val log = logOf(assert(agaricusModel("auto").toBytes.sameElements(expected)))
      assert(log.contains("device=auto uses the CPU: out of memory") && log.contains("training on cpu"))
    }
  }
}
