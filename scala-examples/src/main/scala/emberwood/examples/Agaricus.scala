package emberwood.examples

import emberwood.spark.EmberwoodClassifier
import org.apache.spark.ml.evaluation.MulticlassClassificationEvaluator
import org.apache.spark.sql.SparkSession

import scala.util.Using

/**
 * Tells poisonous mushrooms from edible ones, on a GPU if there is one. The data is UCI's Mushroom set in the
 * LibSVM form that XGBoost's demos use. The argument is a folder with agaricus.txt.train and
 * agaricus.txt.test.
 */
object Agaricus {
  def main(args: Array[String]): Unit = {
    require(args.length == 1, "usage: Agaricus FOLDER")
    Using.resource(SparkSession.builder().appName("Agaricus").getOrCreate()) { spark =>
      // Without a size, each file's vectors would end at the last feature that it happens to use.
      val libsvm = spark.read.format("libsvm").option("numFeatures", 126L)
      val (train, test) =
        (libsvm.load(s"${args(0)}/agaricus.txt.train"), libsvm.load(s"${args(0)}/agaricus.txt.test"))

      val model =
        new EmberwoodClassifier().setParams(Map("eta" -> 1, "max_depth" -> 3, "num_round" -> 10)).fit(train)

      val accuracy =
        new MulticlassClassificationEvaluator().setMetricName("accuracy").evaluate(model.transform(test))
      println(f"Test error: ${100 * (1 - accuracy)}%.2f%%")
    }
  }
}
