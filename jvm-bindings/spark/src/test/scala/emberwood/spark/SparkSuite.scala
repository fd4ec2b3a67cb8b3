package emberwood.spark

import emberwood.core.{EmberwoodException, NativeLibrary}
import org.apache.commons.io.FileUtils
import org.apache.logging.log4j.LogManager
import org.apache.logging.log4j.core.appender.WriterAppender
import org.apache.logging.log4j.core.Logger
import org.apache.spark.SparkConf
import org.apache.spark.ml.Transformer
import org.apache.spark.ml.feature.VectorAssembler
import org.apache.spark.ml.linalg.Vector
import org.apache.spark.sql.functions.{col, expr}
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.scalactic.source.Position
import org.scalatest.BeforeAndAfterAll
import org.scalatest.funsuite.AnyFunSuite

import java.io.StringWriter
import java.nio.file.{Files, Path}
import scala.reflect.ClassTag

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
    FileUtils.deleteDirectory(folder.toFile)
  }

  protected val Features: Array[String] = Array("a", "b", "c")

  /** `label` is whether `value` is positive; `c` is noise. The rows depend only on `id`. */
  protected def table(rows: Long = 2000): DataFrame = spark
    .range(0, rows, 1, 2)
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
  protected def logOf(run: => Any): String = {
    val text = new StringWriter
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
