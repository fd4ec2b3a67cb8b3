package emberwood.spark

import com.fasterxml.jackson.databind.ObjectMapper
import emberwood.core.{DataException, DiskException, ModelException, ParameterException, PeerException}
import emberwood.spark.team.Supply
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.scheduler._
import org.apache.spark.sql.functions.expr
import org.scalatest.concurrent.Eventually.{eventually, timeout}
import org.scalatest.time.SpanSugar._

import java.io.{ByteArrayOutputStream, PrintStream}
import java.net.{InetAddress, ServerSocket}
import java.nio.file.{Files, Path}
import java.util.concurrent.ConcurrentLinkedQueue
import java.util.concurrent.atomic.AtomicLong
import scala.jdk.CollectionConverters._
import scala.util.{Random, Using}

/** What the driver does while a fit runs. */
class ProgressSuite extends SparkSuite {
  override protected def conf = super.conf.set("spark.emberwood.progressInterval", "0")

  private def plain = classifier.setFeaturesCols(Features)

  private def checkpoints(path: Path): Seq[Path] =
    Using.resource(Files.walk(path))(_.iterator.asScala.filter(_.endsWith("checkpoint")).toList)

  test("the log has the round, the loss over all workers and the time left") {
    var model = Option.empty[EmberwoodClassificationModel]
    val log = logOf { model = Some(plain.setNumWorkers(2).fit(table())) }
    val lines = """round (\d+) of 10, training logloss (\S+), \d+ s left""".r.findAllMatchIn(log).toSeq
    assert(lines.map(_.group(1).toInt) == (1 to 10), log)
    val labels = table().select("label").collect().map(_.getInt(0))
    val losses =
      probabilities(model.get, table()).zip(labels).map { case (row, label) => -math.log(row(label)) }
    assert(math.abs(lines.last.group(2).toDouble - losses.sum / losses.size) < 1e-5)

    val throttled = withSetting("progressInterval", "1h")(logOf(plain.fit(table())))
    assert("""round (\d+) of""".r.findAllMatchIn(throttled).map(_.group(1)).toSeq == Seq("1", "10"))
  }

  test("the log's rmse is that of all the rows, however they differ between workers") {
    val data = table().withColumn("value", expr("if(id < 1000, 0, 100 * c)"))
    val estimator = regressor.setFeaturesCols("a").setNumRounds(1)
    val expected =
      estimator.fit(data).transform(data).selectExpr("sqrt(avg(pow(prediction - value, 2)))").head()
    val log = logOf(estimator.setNumWorkers(2).fit(data))
    assert(log.contains("the rows are on 2 workers"))
    val logged = """training rmse (\S+),""".r.findFirstMatchIn(log).get.group(1).toDouble
    assert(math.abs(logged - expected.getDouble(0)) < 1e-3)
  }

  test("a running fit can be polled, and its rounds move between the log's lines") {
    val estimator = plain.setNumRounds(1000000)
    def polled = new ObjectMapper().readTree(FitProgress.runningJson(estimator.uid))
    withSetting("progressInterval", "1h") {
      val fit = tagged("polled")(estimator.copy(ParamMap.empty).fit(table()))
      try
        eventually(timeout(1.minute)) {
          val state = polled.get(0)
          assert(state.get("phase").asText == "training" && state.get("rounds").asInt == 1000000)
          assert(state.get("round").asInt > 1 && state.get("secondsLeft").asDouble > 0)
          assert(state.get("metricsRound").asInt == 1)
          assert(state.get("metrics").get("training logloss").asDouble < math.log(2))
          assert(
            FitProgress.runningJson("another") == "[]" && FitProgress.runningJson("").contains(estimator.uid)
          )
        }
      finally spark.sparkContext.cancelJobsWithTag("polled")
      eventually(timeout(1.minute))(assert(fit.isCompleted))
    }
    assert(polled.isEmpty)
  }

  test("the terminal gets a bar only on request, and its line back") {
    def drawn: Seq[String] = {
      val (original, captured) = (System.err, new ByteArrayOutputStream)
      System.setErr(new PrintStream(captured))
      try plain.fit(table())
      finally System.setErr(original)
      "\r([^\r]+)\r".r.findAllMatchIn(captured.toString).map(_.group(1).trim).toSeq
    }
    assert(drawn.isEmpty)
    val Seq(last, cleared) = withSetting("consoleProgress", "true")(drawn).takeRight(2): @unchecked
    assert(last.matches("""\[Round 10/10 =+> training logloss 0\.\d+, 0 s left]""") && cleared.isEmpty)

    val state = FitProgress.State(FitProgress.Training, 5, None, Seq("validation auc" -> 0.75), 5)
    assert(ConsoleBar.line(state, 10, 47) == "[Round  5/10 =====>      validation auc 0.7500]")
    assert(ConsoleBar.line(state.copy(round = 7), 10, 80).endsWith(" 0.7500 in round 5]"))
    for (width <- 0 to 100) assert(ConsoleBar.line(state, 10, width).length == width)
  }

  test("the UI gets the progress after the user's own description") {
    val (context, descriptions) = (spark.sparkContext, new ConcurrentLinkedQueue[String])
    val listener = new SparkListener {
      override def onJobStart(job: SparkListenerJobStart): Unit =
        descriptions.add(job.properties.getProperty("spark.job.description"))
    }
    context.addSparkListener(listener)
    context.setJobDescription("mine")
    try {
      plain.fit(table())
      assert(context.getLocalProperty("spark.job.description") == "mine")
      eventually(timeout(10.seconds)) {
        val latest = descriptions.asScala.toSeq.lastOption.getOrElse("")
        assert(latest.startsWith("mine | Emberwood: round 10 of 10, training logloss"))
      }
    } finally {
      context.setJobDescription(null)
      context.removeSparkListener(listener)
    }
  }

  test("a lone worker whose task is killed resumes") {
    val (context, expected) = (spark.sparkContext, plain.fit(table()).toBytes)
    val (started, ended) = (new AtomicLong, new AtomicLong)
    val listener = new SparkListener {
      override def onTaskStart(event: SparkListenerTaskStart): Unit =
        if (event.taskInfo.attemptNumber == 0) started.set(event.taskInfo.taskId)

      override def onTaskEnd(event: SparkListenerTaskEnd): Unit =
        ended.accumulateAndGet(event.taskInfo.taskId, _ max _)
    }
    context.addSparkListener(listener)
    val log =
      try
        whenLogged("round 4 of") {
          // Only a running task can be killed, and the listener may not have heard of the worker's yet.
          eventually(timeout(1.minute))(
            assert(context.killTaskAttempt(started.get, interruptThread = true, "preempted"))
          )
          eventually(timeout(1.minute))(assert(ended.get == started.get))
        }(assert(plain.fit(table()).toBytes.sameElements(expected)))
      finally context.removeSparkListener(listener)
    assert(log.contains("was killed (preempted)") && log.contains("with 4 rounds done"), log)
  }

  test("workers that never find a free port give up, and say what to change") {
    Using.resource(new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) { taken =>
      val port = taken.getLocalPort
      val error = withSetting("ports", s"$port-$port")(
        refused[PeerException](port.toString)(plain.setNumWorkers(2).fit(table()))
      )
      assert(error.getMessage.contains("4 attempts") && error.getMessage.contains("spark.emberwood.ports"))
    }
  }

  test("a checkpoint from other rows or parameters, or a damaged one, is refused and kept") {
    val path = folder.resolve("refused")
    def resumed = plain.setCheckpointPath(path.toString)
    cancelledAt("round 5 of")(resumed.fit(table()))
    refused[DataException]("checkpoint", "other rows")(resumed.fit(table(1999)))
    refused[ParameterException]("checkpoint", "maxDepth")(resumed.setMaxDepth(3).fit(table()))
    val Seq(file) = checkpoints(path): @unchecked
    Files.delete(file.resolveSibling(".checkpoint.crc"))
    Files.write(file, Files.readAllBytes(file).dropRight(1))
    refused[ModelException]("checkpoint", "truncated")(resumed.fit(table()))
    assert(checkpoints(path) == Seq(file))
  }

  test("a finished fit deletes its checkpoints and nothing else") {
    val path = Files.createDirectories(folder.resolve("shared"))
    val other = Files.writeString(path.resolve("checkpoint-notes"), "keep")
    plain.setCheckpointPath(path.toString).fit(table())
    assert(Using.resource(Files.list(path))(_.iterator.asScala.toList) == Seq(other))
    refused[DiskException]("cannot write", other.toString)(
      plain.setCheckpointPath(other.toString).fit(table())
    )
  }

  test("mistaken settings are refused") {
    for ((name, value) <- Seq("ports" -> "9-1", "gatherTimeout" -> "soon", "minBytesPerWorker" -> "much"))
      refused[ParameterException](s"spark.emberwood.$name", value)(
        withSetting(name, value)(plain.fit(table()))
      )
  }

  test("shares cover every piece once, and are even to within one piece") {
    val random = new Random(1)
    for (_ <- 1 to 500) {
      val sizes = IndexedSeq.fill(random.nextInt(40))(random.nextInt(3) * random.nextInt(1000).toLong)
      val workers = 1 + random.nextInt(12)
      val shares = Supply.share(sizes, workers)
      assert(shares.size == workers && shares.flatten == sizes.indices)
      val even = sizes.sum.toDouble / workers
      assert(shares.forall(share => (share.map(sizes).sum - even).abs <= sizes.foldLeft(0L)(_ max _)))
    }
  }
}
