package emberwood.examples

import emberwood.spark.EmberwoodClassifier
import org.apache.spark.ml.evaluation.BinaryClassificationEvaluator
import org.apache.spark.sql.functions.{col, dayofweek, hash, lit, make_date, pmod}
import org.apache.spark.sql.{DataFrame, SparkSession}

import scala.util.Using

/**
 * Predicts whether a flight from New York in 2013 arrives over 15 minutes late, from its schedule and the
 * weather at departure. Actual departure, arrival and air times would give the answer away, so they are not
 * features.
 *
 * The data is Hadley Wickham's nycflights13 (CC0). The argument is a folder with flights.csv and weather.csv.
 */
object FlightDelays {
  private val Schedule = Seq("month", "day", "weekday", "sched_dep_time", "sched_arr_time", "distance")
  private val Weather = Seq("temp", "dewp", "humid", "wind_dir", "wind_speed", "precip", "pressure", "visib")
  private val Codes = Array("carrier", "origin", "dest")

  def main(args: Array[String]): Unit = {
    require(args.length == 1, "usage: FlightDelays FOLDER")
    Using.resource(SparkSession.builder().appName("Flight delays").getOrCreate()) { spark =>
      val flights = load(spark, args(0)).cache()
      // Unlike randomSplit, a hash picks the same rows whatever the number of cores.
      val heldOut = pmod(hash(col("carrier"), col("flight"), col("time_hour")), lit(5)) === 0
      val (train, test) = (flights.where(!heldOut), flights.where(heldOut))

      val model = new EmberwoodClassifier()
        .setFeaturesCols(Codes ++ Schedule ++ Weather)
        .setLabelCol("late")
        .setMaxDepth(8)
        .setLearningRate(0.2)
        .fit(train)

      val auc = new BinaryClassificationEvaluator().setLabelCol("late").evaluate(model.transform(test))
      println(f"Trained on ${train.count()}%,d flights. Test AUC on ${test.count()}%,d others: $auc%.4f")
    }
  }

  private def load(spark: SparkSession, folder: String): DataFrame = {
    val csv = spark.read.options(Map("header" -> "true", "inferSchema" -> "true", "nullValue" -> "NA"))
    val weather = csv.csv(s"$folder/weather.csv").select("origin", "time_hour" +: Weather: _*)
    csv
      .csv(s"$folder/flights.csv")
      .where(col("arr_delay").isNotNull)
      .withColumn("late", (col("arr_delay") > 15).cast("int"))
      .withColumn("weekday", dayofweek(make_date(col("year"), col("month"), col("day"))))
      .join(weather, Seq("origin", "time_hour"), "left")
  }
}
