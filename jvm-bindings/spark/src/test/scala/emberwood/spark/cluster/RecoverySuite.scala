package emberwood.spark.cluster

import org.apache.spark.SparkConf
import org.apache.spark.sql.functions.expr

import java.nio.file.Files
import scala.sys.process._
import scala.util.Using

/** Fits that lose an executor. The cluster starts another, which the next test waits for. */
class RecoverySuite extends ClusterSuite(executors = 3, cores = 1) {

  override protected def conf: SparkConf = super.conf
    .set("spark.emberwood.progressInterval", "0")
    .set("spark.network.timeout", "15s")
    .set("spark.network.timeoutInterval", "1s")
    .set("spark.executor.heartbeatInterval", "1s")
    .set("spark.rpc.askTimeout", "2min")
    .set("spark.shuffle.io.maxRetries", "0")

  private def three = sampling.setNumWorkers(3)

  private lazy val expected = sampling.fit(duplicated).toBytes

  /** Harms one of three workers when `line` is logged, and returns the log. */
  private def losing(line: String, harm: ProcessHandle => Any)(run: => Any): String = {
    awaitExecutors()
    val victim = executorProcesses.minBy(_.pid)
    val log =
      try whenLogged(line)(harm(victim))(run)
      finally victim.destroyForcibly()
    assert(
      log.contains("the rows are on 3 workers") && log.contains("going on with the workers that are left"),
      log
    )
    log
  }

  private def survives(line: String, harm: ProcessHandle => Any): String = {
    val model = expected
    losing(line, harm)(assert(three.fit(duplicated).toBytes.sameElements(model)))
  }

  test("packed rows that are lost before the workers read them are packed again") {
    awaitExecutors()
    val model = expected
    // This is logged between the packing and the workers' job.
    val log = whenLogged("numWorkers is 4")(
      shuffleFiles.filter(_.toString.endsWith(".data")).foreach(Files.deleteIfExists)
    ) {
      assert(sampling.setNumWorkers(4).fit(duplicated).toBytes.sameElements(model))
    }
    assert(log.contains("FetchFailedException"), log)
  }

  test("an executor killed during the sketch") {
    assert(survives("preparing bins", kill).contains("with 0 rounds done"))
  }

  test("an executor killed during round 5") {
    val log = survives("round 4 of 10", kill)
    assert(log.contains("with 4 rounds done") && "round 3 of".r.findAllIn(log).size == 1, log)
  }

  test("a recovery that finds other rows starts again") {
    val data = table().withColumn("a", expr("cast(java_method('java.lang.Math', 'random') as double) - 0.5"))
    val log = losing("round 4 of 10", kill) {
      val model = plain.setNumWorkers(3).fit(data.withColumn("label", expr("cast(a > 0 as int)")))
      // The label follows a column that is new at every reading, so this shows that a row was read as one.
      assert(model.numTrees == 10)
      assert(accuracy(model.transform(table().withColumn("label", expr("cast(a > 0 as int)")))) > 0.99)
    }
    assert(log.contains("4 rounds are dropped") && "round 3 of".r.findAllIn(log).size == 2, log)
  }

  test("a prepared data set that loses a part with its executor is binned again") {
    val model = expected
    awaitExecutors()
    Using.resource(three.prepare(duplicated)) { prepared =>
      assert(sampling.setNumWorkers(1).fit(prepared).toBytes.sameElements(model))
      val log = losing("round 4 of 10", kill)(assert(three.fit(prepared).toBytes.sameElements(model)))
      assert(log.contains("its rows are binned again") && log.contains("with 4 rounds done"), log)
    }
  }

  test("an executor frozen during round 5") {
    val log = survives("round 4 of 10", process => Seq("sh", "-c", s"kill -STOP ${process.pid}").!!)
    assert(log.contains("with 4 rounds done"), log)
  }
}
