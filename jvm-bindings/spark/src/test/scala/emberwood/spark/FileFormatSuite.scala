package emberwood.spark

import emberwood.core.{DataException, Model}
import org.apache.commons.lang3.exception.ExceptionUtils
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.{col, expr, lit}
import org.apache.spark.{SparkConf, SparkException}

import java.nio.file.Files
import java.util.Locale
import scala.jdk.CollectionConverters._
import scala.util.Using

/** One table, as Spark's readers give it back when they have to guess its types. */
class FileFormatSuite extends SparkSuite {

  /** Away from UTC, so that a time which gains or loses its zone moves. */
  override protected def conf: SparkConf = super.conf.set("spark.sql.session.timeZone", "America/St_Johns")

  private val Formats = Seq("parquet", "csv", "json")

  /** Each is made from a number `n` below 20, and is null in some rows. */
  private val Columns = Seq(
    "tiny" -> "cast(n as byte)",
    "count" -> "n",
    "large" -> "n + 5000000000",
    "single" -> "cast(n / 7 as float)",
    "whole" -> "cast(n as double)",
    "price" -> "cast(n / 100 as decimal(9, 2))",
    "flag" -> "n >= 10",
    "town" -> "concat('Zürich, \"', n, '\"')",
    "day" -> "date_add(date'2024-02-20', n)",
    "seen" -> "timestamp_millis(1700000000123 + n * 1800000L)",
    "woke" -> "timestampadd(minute, n * 30, timestamp_ntz'2024-01-05 03:00:00')"
  )

  private lazy val original: DataFrame = {
    val draws = Columns.indices.map(index => s"cast(pmod(hash(id, $index), 20) as int)")
    val values = Columns.zip(draws).map { case ((name, make), draw) =>
      s"if(pmod(hash(id, '$name'), 9) = 0, null, ${make.replaceAll("\\bn\\b", draw)}) as $name"
    }
    spark.range(0, 1500, 1, 1).selectExpr("id" +: values :+ draws.mkString("", " + ", " as value"): _*)
  }

  private lazy val model = regressor.setFeaturesCols(Columns.map(_._1).toArray).fit(original)

  private def through(format: String, data: DataFrame): DataFrame = {
    val path = Files.createTempDirectory(folder, format).resolve("rows").toString
    data.write.option("header", true).format(format).save(path)
    spark.read.option("header", true).option("inferSchema", true).format(format).load(path)
  }

  private def predictions(data: DataFrame): Seq[Double] =
    model
      .transform(data)
      .select("id", "prediction")
      .collect()
      .toSeq
      .sortBy(_.getAs[Number](0).longValue)
      .map(_.getDouble(1))

  test("CSV, JSON and Parquet score alike, with columns in another order and letter case") {
    assert(model.featureImportance("weight").size == Columns.size)
    val expected = predictions(original)
    val shuffled = original.select(
      original.columns.toSeq.reverse.map(name => col(name).as(name.toUpperCase(Locale.ROOT))): _*
    )
    val tables = Formats.map(through(_, shuffled))
    assert(tables.map(_.schema("WOKE").dataType.simpleString) == Seq("timestamp_ntz", "timestamp", "string"))
    for (data <- tables) assert(predictions(data) == expected, data.schema.simpleString)
    assert(predictions(original.withColumn("seen", col("seen").cast("string"))) == expected)
  }

  test("a saved model scores the rows that Spark collects, one by one and without Spark") {
    val path = folder.resolve("model")
    model.save(path.toString)
    Using.Manager { use =>
      val predictor = use(use(Model.load(path)).rowPredictor())
      for (row <- model.transform(original).collect()) {
        val values = row.getValuesMap[AnyRef](row.schema.fieldNames.toSeq).asJava
        assert(predictor.score(values).response(0, 0) == row.getAs[Double]("prediction"))
      }
    }.get
  }

  test("a number that arrives as text is refused by name") {
    val spoilt = original.withColumn("count", expr("if(id = 7, 'n/a', cast(count as string))"))
    for (format <- Formats)
      refused[DataException]("'count'", "text", "schema")(model.transform(through(format, spoilt)))
  }

  test("a fit warns of numbers that it was given as text") {
    val data =
      through("csv", original.selectExpr("if(id = 7, 'NA', cast(id % 99 as string)) as age", "town", "value"))
    assert(logOf(regressor.fit(data)).contains("their values are numbers: age;"))
    assert(!logOf(regressor.fit(data.drop("age"))).contains("values are numbers"))
  }

  test("a column of nulls scores as missing where it has a type or none, and otherwise the cause is named") {
    val empty = original.withColumn("count", lit(null).cast("int"))
    refused[DataException]("'count'", "all are null")(model.transform(through("csv", empty)))
    refused[DataException]("'count'", "JSON", "null in every row")(model.transform(through("json", empty)))
    assert(predictions(original.withColumn("count", lit(null))) == predictions(through("parquet", empty)))

    val others = Seq("town", "day", "seen", "woke")
    def without(value: String => String) =
      original.withColumns(others.map(name => name -> expr(value(name))).toMap)
    val typed = without(name => s"if(false, $name, null)")
    assert(predictions(through("csv", typed)) == predictions(typed))
    assert(predictions(without(_ => "null")) == predictions(typed))
  }

  test("categories that a reader took for numbers, booleans or dates are refused by name") {
    for (text <- Seq("lpad(id % 9, 3, '0')", "cast(flag as string)", "cast(day as string)")) {
      val data = through("csv", original.withColumn("town", expr(text)))
      refused[DataException]("'town'", "trained on text", "schema")(model.transform(data))
    }
  }

  test("a date that has a time, is a number or cannot be read is refused by name") {
    refused[DataException]("'day'", "timestamp")(model.transform(original.withColumn("day", col("seen"))))
    refused[DataException]("'seen'", "bigint")(model.transform(original.withColumn("seen", col("id"))))
    val failure =
      intercept[SparkException](predictions(original.withColumn("day", expr("concat('5/1/', id)"))))
    // Spark 3.5 wraps a function's error once more than Spark 4.
    val cause = ExceptionUtils.throwableOfType(failure, classOf[DataException])
    assert(cause.getMessage.contains("'day' holds '5/1/0'"))
  }
}
