package emberwood.examples

import emberwood.spark.EmberwoodClassifier
import org.apache.spark.ml.feature.VectorAssembler
import org.apache.spark.sql.functions.{col, randn, sin}
import org.apache.spark.sql.{DataFrame, SparkSession}

import scala.util.Using

/**
 * Times `fit` and `transform` on a million cached rows of 28 features, as plain columns and as vectors. A
 * model of no rounds shows the cost of everything but the trees, and a bare scan the part of that which is
 * Spark's own. An argument sets another number of rows.
 */
object Timing {
  private val Features = Array.tabulate(28)(index => s"x$index")

  def main(args: Array[String]): Unit =
    Using.resource(SparkSession.builder().appName("Timing").getOrCreate()) { spark =>
      val values = Features.toSeq.zipWithIndex.map { case (name, seed) =>
        randn(seed.toLong).cast("float").as(name)
      }
      val rows = args.headOption.fold(1000000L)(_.toLong)
      val signal = col("x0") * col("x1") + sin(col("x2") * 3) + col("x3") + randn(-100)
      val plain = spark.range(rows).select(values: _*).withColumn("label", (signal > 0).cast("int"))
      val vectors = new VectorAssembler().setInputCols(Features).setOutputCol("features").transform(plain)

      report("plain columns", plain, new EmberwoodClassifier().setFeaturesCols(Features))
      report("vectors", vectors.select("features", "label"), new EmberwoodClassifier())
    }

  private def report(title: String, data: DataFrame, classifier: EmberwoodClassifier): Unit = {
    data.cache()
    println(f"$title: scan ${best(drain(data))._2}%.2f s")
    for (rounds <- Seq(0, 100)) {
      val (model, fit) = best(classifier.setMaxDepth(8).setNumRounds(rounds).fit(data))
      val (_, transform) = best(drain(model.transform(data).select("probability", "prediction")))
      println(f"$title, $rounds rounds: fit $fit%.2f s, transform $transform%.2f s")
    }
    data.unpersist(blocking = true)
  }

  private def drain(data: DataFrame): Unit = data.write.format("noop").mode("append").save()

  /** The fastest of three runs, since the first includes the JIT compiler. */
  private def best[T](run: => T): (T, Double) = Seq
    .fill(3) {
      val start = System.nanoTime()
      (run, (System.nanoTime() - start) / 1e9)
    }
    .minBy(_._2)
}
