package emberwood.spark

import emberwood.core.{EmberwoodException, NativeLibrary}
import org.apache.commons.io.FileUtils
import org.apache.logging.log4j.LogManager
import org.apache.logging.log4j.core.appender.WriterAppender
import org.apache.logging.log4j.core.Logger
import org.apache.spark.ml.Transformer
import org.apache.spark.ml.feature.VectorAssembler
import org.apache.spark.ml.linalg.Vector
import org.apache.spark.sql.functions.{col, expr}
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.{SparkConf, SparkException}
import org.scalactic.source.Position
import org.scalatest.BeforeAndAfterAll
import org.scalatest.funsuite.AnyFunSuite

import java.io.StringWriter
import java.nio.file.{Files, Path}
import java.util.concurrent.atomic.AtomicBoolean
import scala.concurrent.duration._
import scala.concurrent.{Await, ExecutionContext, Future, Promise, blocking}
import scala.reflect.ClassTag
import scala.util.{Try, Using}

/** A Spark session on loopback, and what several suites need. */
abstract class SparkSuite extends AnyFunSuite with BeforeAndAfterAll {
  protected lazy val folder: Path = Files.createTempDirectory("emberwood-test")

  protected def conf: SparkConf = new SparkConf()
    .setMaster("local[2]")
    .set("spark.driver.host", "127.0.0.1")
    .set("spark.ui.enabled", "false")
    .set("spark.sql.shuffle.partitions", "2")
    .set("spark.sql.warehouse.dir", folder.resolve("warehouse").toString)

  protected lazy val spark: SparkSession = SparkSession.builder().config(conf).getOrCreate()

  override protected def afterAll(): Unit = {
    spark.stop()
    // Executors may write to the folder until they exit.
    ProcessHandle.current.children.forEach(_.onExit.get(1, MINUTES))
    FileUtils.deleteDirectory(folder.toFile)
  }

  protected val Features: Array[String] = Array("a", "b", "c")

  protected def partitions: Int = 2

  /** `label` is whether `value` is positive; `c` is noise. The rows depend only on `id`. */
  protected def table(rows: Long = 2000, session: SparkSession = spark): DataFrame = session
    .range(0, rows, 1, partitions)
    .selectExpr("id", "hash(id, 1) / 2e9 as a", "hash(id, 2) / 2e9 as b", "hash(id, 3) / 2e9 as c")
    .withColumn("value", expr("a - 2 * b"))
    .withColumn("label", (col("value") > 0).cast("int"))

  protected def assembled(data: DataFrame, names: Array[String] = Features): DataFrame =
    new VectorAssembler().setInputCols(names).setOutputCol("features").transform(data)

  protected def classifier: EmberwoodClassifier = new EmberwoodClassifier().setNumRounds(10).setMaxDepth(4)

  protected def regressor: EmberwoodRegressor = new EmberwoodRegressor().setNumRounds(20).setLabelCol("value")

  protected def accuracy(scored: DataFrame): Double =
    scored.selectExpr("avg(cast(prediction = label as int))").head().getDouble(0)

  protected def probabilities(model: Transformer, data: DataFrame): Seq[Vector] =
    model
      .transform(data)
      .select("id", "probability")
      .collect()
      .toSeq
      .sortBy(_.getLong(0))
      .map(_.getAs[Vector](1))

  /** The exception itself must arrive, with every part in its first line, and leave nothing open. */
  protected def refused[E <: EmberwoodException: ClassTag](
      parts: String*
  )(run: => Any)(implicit at: Position): E = {
    val before = NativeLibrary.openHandles()
    val error = intercept[E](run)
    parts.foreach(part => assert(error.getMessage.linesIterator.next().contains(part)))
    assert(NativeLibrary.openHandles() <= before)
    error
  }

  /** What reaches Spark's logging system under Emberwood's name. */
  protected def logOf(run: => Any): String = logOf(run, _ => ())

  /**
   * Runs `action` when `line` is first logged. A worker is waiting for the driver then, so the fit stands
   * still.
   */
  protected def whenLogged(line: String)(action: => Any)(run: => Any): String = {
    // The logging system would swallow what the action throws.
    val (isDue, acted) = (new AtomicBoolean(true), Promise[Any]())
    val log =
      logOf(run, logged => if (logged.contains(line) && isDue.getAndSet(false)) acted.complete(Try(action)))
    assert(!isDue.get, log)
    Await.result(acted.future, 1.minute)
    log
  }

  /** Runs `check` when `line` is logged, and then cancels `run`, which gets no further. */
  protected def cancelledAt(line: String, check: => Any = ())(run: => Any): Unit = {
    val ended = Promise[Unit]()
    whenLogged(line) {
      try check
      finally spark.sparkContext.cancelAllJobs()
      Await.ready(ended.future, 1.minute)
    } {
      try assert(intercept[SparkException](run).getMessage.contains("cancelled"))
      finally ended.success(())
    }
  }

  /** `name` follows `spark.emberwood.`. */
  protected def withSetting[T](name: String, value: String)(run: => T): T = {
    val key = s"spark.emberwood.$name"
    val before = spark.conf.getOption(key)
    spark.conf.set(key, value)
    try run
    finally before.fold(spark.conf.unset(key))(spark.conf.set(key, _))
  }

  /** Runs on another thread, with jobs that `cancelJobsWithTag` finds. */
  protected def tagged[T](tag: String)(run: => T): Future[T] = Future(blocking {
    val context = spark.sparkContext
    context.addJobTag(tag)
    try run
    finally context.clearJobTags()
  })(ExecutionContext.global)

  /** The threads of a process that Emberwood started. */
  protected def nativeThreads(process: ProcessHandle): Long =
    Using.resource(Files.list(Path.of(s"/proc/${process.pid}/task"))) { threads =>
      // A thread may end meanwhile.
      threads
        .filter(thread => Try(Files.readString(thread.resolve("comm"))).getOrElse("").startsWith("emberwood"))
        .count()
    }

  private def logOf(run: => Any, onLine: String => Unit): String = {
    val text = new StringWriter {
      override def write(line: Array[Char], offset: Int, length: Int): Unit = {
        super.write(line, offset, length)
        onLine(new String(line, offset, length))
      }
    }
    val appender = WriterAppender.createAppender(null, null, text, "captured", false, true)
    val logger = LogManager.getLogger("emberwood").asInstanceOf[Logger]
    appender.start()
    logger.addAppender(appender)
    try run
    finally logger.removeAppender(appender)
    text.toString
  }

  /**
   * Checks the test error and returns the model. The files are UCI's Mushroom set, which is not in the
   * repository.
   */
  protected def agaricusModel(
      device: String,
      more: Map[String, Any] = Map.empty
  ): EmberwoodClassificationModel = {
    val data = sys.env.getOrElse("EMBERWOOD_DATA", cancel("skipped: EMBERWOOD_DATA is not set"))
    def read(part: String) =
      spark.read.format("libsvm").option("numFeatures", 126L).load(s"$data/agaricus/agaricus.txt.$part")
    val model =
      classifier.setLearningRate(1).setMaxDepth(3).setDevice(device).setParams(more).fit(read("train"))
    val error = 1 - accuracy(model.transform(read("test")))
    info(f"test error on $device: ${100 * error}%.3f%%")
    assert(error < 0.002)
    model
  }
}
