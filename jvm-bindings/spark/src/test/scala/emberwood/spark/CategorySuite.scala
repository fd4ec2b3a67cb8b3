package emberwood.spark

import org.apache.spark.ml.feature.{Bucketizer, StringIndexer}
import org.apache.spark.sql.functions.{expr, lit}

import scala.jdk.CollectionConverters._

/** Text and nominal features. */
class CategorySuite extends SparkSuite {

  /** In no order of names or counts does one threshold separate the classes. */
  private def towns =
    table().withColumn("town", expr("concat('tøwn ', id % 10)")).withColumn("label", expr("id % 2"))

  private def stump = classifier.setNumRounds(1).setMaxDepth(1).setLearningRate(1)

  private def kinds(model: EmberwoodClassificationModel) = model.trained.header.featureKinds.asScala.toSeq

  test("one split separates any two sets of strings, on any number of workers") {
    val model = stump.setFeaturesCols("a", "town").fit(towns)
    assert(accuracy(model.transform(towns)) == 1)
    val shared = stump.setFeaturesCols("a", "town").setNumWorkers(2).fit(towns.repartition(3))
    assert(shared.toBytes.sameElements(model.toBytes))
  }

  test("a category that is first met when scoring goes with the rare ones, and null is missing") {
    val data = spark
      .range(400)
      .selectExpr("case when id % 2 = 0 then 'Oslo' when id % 4 = 1 then string(id) end as town")
      .withColumn("label", expr("case when town = 'Oslo' then 0 when town is null then 1 else 2 end"))
    val model = classifier.setFeaturesCols("town").setMaxCategories(1).fit(data)
    assert(accuracy(model.transform(data)) == 1)
    assert(accuracy(model.transform(data.select(lit("Atlantis").as("town"), lit(2).as("label")))) == 1)
  }

  test("StringIndexer's output is split as categories, plain or in a vector, and buckets as numbers") {
    val indexed = new StringIndexer().setInputCol("town").setOutputCol("code").fit(towns).transform(towns)
    val buckets = new Bucketizer().setInputCol("a").setOutputCol("bucket").setSplits(Array(-9.0, 0.0, 9.0))
    val (names, data) = (Array("bucket", "code"), buckets.transform(indexed))
    val both = assembled(data, names)
    for (model <- Seq(stump.setFeaturesCols(names).fit(both), stump.fit(both))) {
      assert(kinds(model) == Seq("number", "nominal"))
      assert(accuracy(model.transform(both)) == 1)
    }
    assert(
      accuracy(
        stump.setFeaturesCols("code").fit(data.withColumn("code", expr("code + 0"))).transform(data)
      ) < 0.7
    )
  }
}
