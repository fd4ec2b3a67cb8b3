package emberwood.spark.cluster

import org.apache.spark.SparkConf
import org.apache.spark.sql.SparkSession
import org.scalatest.concurrent.Eventually.{eventually, timeout}
import org.scalatest.time.SpanSugar._

import java.nio.file.Files
import scala.util.Using

/** An application that starts without executors, and may have two of two cores. */
class DynamicSuite extends ClusterSuite(executors = 2, cores = 2) {

  override protected def conf: SparkConf = super.conf
    .set("spark.dynamicAllocation.enabled", "true")
    .set("spark.dynamicAllocation.shuffleTracking.enabled", "true")
    .set("spark.task.maxFailures", "1")
    .set("spark.executor.cores", "2")
    .set("spark.emberwood.progressInterval", "0")

  private lazy val expected = fitOn(1, plain, table().coalesce(1))

  test("dynamic allocation brings the executors that the workers need") {
    val alone = expected
    assert(executorProcesses.size == 1)
    assert(fitOn(3, plain.setNumWorkers(3), table().coalesce(2)) == alone)
    assert(executorProcesses.size == 2)
  }

  test("by default each executor has one worker, with all its cores") {
    awaitExecutors()
    assert(withSetting("minBytesPerWorker", "1")(fitOn(2, plain, table())) == expected)
    val threads = Runtime.getRuntime.availableProcessors.min(2)
    assert(
      executorLogs.forall(
        _.linesIterator.toSeq.reverse.find(_.contains("training on")).get.contains(s"$threads threads")
      )
    )
  }

  test("a fit recovers on the executor that is left, even where Spark retries no task") {
    val model = expected
    val log = whenLogged("round 4 of 10")(kill(executorProcesses.head)) {
      assert(withSetting("minBytesPerWorker", "1")(plain.fit(table())).toBytes.toSeq == model)
    }
    assert(log.contains("2 workers (2 on cpu) with 0") && log.contains("with 4 rounds done"), log)
  }

  test("another driver resumes from the checkpoint path") {
    val (model, path) = (expected, folder.resolve("checkpoints"))
    def estimator = plain.setCheckpointPath(path.toString)
    def isWritten = Using.resource(Files.walk(path))(_.anyMatch(_.endsWith("checkpoint")))
    cancelledAt("round 5 of 10", eventually(timeout(1.minute))(assert(isWritten))) {
      estimator.fit(table())
    }
    spark.stop()

    val other = SparkSession
      .builder()
      .config(conf.setMaster("local[1]").set("spark.dynamicAllocation.enabled", "false"))
    Using.resource(other.getOrCreate()) { session =>
      val log = logOf(assert(estimator.fit(table(session = session)).toBytes.toSeq == model))
      assert(log.contains("resuming from") && !log.contains("with 0 rounds done"), log)
    }
  }
}
