package emberwood.spark

import emberwood.core.{DataException, ParameterException}
import org.apache.commons.io.FileUtils
import org.apache.spark.SparkConf
import org.apache.spark.ml.evaluation.{BinaryClassificationEvaluator, RegressionEvaluator}
import org.apache.spark.ml.feature.SQLTransformer
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.tuning._
import org.apache.spark.ml.{Pipeline, PipelineModel}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.{col, expr, udf}
import org.scalatest.concurrent.Eventually.{eventually, timeout}
import org.scalatest.time.SpanSugar._

import scala.concurrent.Await
import scala.jdk.CollectionConverters._
import scala.util.Using

/** Many fits on the same rows. */
class TuningSuite extends SparkSuite {
  private lazy val local = folder.resolve("local")

  override protected def conf: SparkConf = super.conf.set("spark.local.dir", local.toString)

  private def plain = classifier.setFeaturesCols(Features)

  private def files: Seq[String] = {
    val all = FileUtils.listFiles(local.toFile, null, true).asScala.map(_.getName).toSeq
    all.filter(name => name.startsWith("rdd_") || name.startsWith("shuffle_"))
  }

  private def assertNothingIsLeft(): Unit = eventually(timeout(30.seconds)) {
    assert(files.isEmpty && spark.sparkContext.getPersistentRDDs.isEmpty)
  }

  /** How many times `use` evaluates the table. */
  private def readings(use: DataFrame => Any): Long = {
    val rows = spark.sparkContext.longAccumulator
    val counting = udf { (label: Int) =>
      rows.add(1)
      label
    }
    use(table().withColumn("label", counting(col("label"))))
    rows.sum / 2000
  }

  test("several maps are binned once for each kind of bins, and give the models of single fits") {
    val estimator = plain.setSubsample(0.7)
    val maps = Seq(
      ParamMap(estimator.maxDepth -> 2),
      ParamMap(estimator.maxBin -> 8),
      ParamMap(estimator.featuresCols -> Array("a", "b"), estimator.predictionCol -> "guess"),
      ParamMap(estimator.featuresCols -> Features.clone, estimator.maxBin -> 256, estimator.numWorkers -> 2),
      ParamMap(estimator.maxBin -> 8, estimator.objective -> "multi:softprob", estimator.classWeight -> "1,3")
    )
    var models = Seq.empty[EmberwoodClassificationModel]
    assert(readings(data => models = estimator.fit(data, maps)) == 3)
    assertNothingIsLeft()
    assert(models.size == maps.size)
    for ((model, map) <- models.zip(maps)) {
      val single = estimator.fit(table(), map)
      assert(model.toBytes.sameElements(single.toBytes))
      assert(model.transform(table()).head() == single.transform(table()).head())
      assert(model.parent.explainParam(estimator.maxBin) == single.parent.explainParam(estimator.maxBin))
    }
  }

  test("a mistaken map is refused before any rows are read, and a fit that fails leaves nothing") {
    val estimator = plain
    val (good, bad) = (ParamMap.empty, ParamMap(estimator.learningRate -> -1.0))
    assert(
      readings(data => refused[ParameterException]("learningRate")(estimator.fit(data, Seq(good, bad)))) == 0
    )
    refused[ParameterException]("classWeight")(
      estimator.fit(table(), Seq(good, ParamMap(estimator.classWeight -> "1,2,3")))
    )
    refused[DataException]("'label'")(estimator.prepare(table().withColumn("label", col("a"))))
    cancelledAt("preparing bins")(estimator.prepare(table()))
    assertNothingIsLeft()
  }

  test("maps that go on from a model get raw values") {
    val estimator = plain.setInitialModel(plain.fit(table(500)))
    val maps = Seq(2, 3).map(depth => ParamMap(estimator.maxDepth -> depth))
    val models = estimator.fitAll(table(), maps.asJava)
    assert(models.get(1).toBytes.sameElements(estimator.fit(table(), maps(1)).toBytes))
  }

  test("a prepared data set is read once, serves fits side by side, and is gone when it is closed") {
    val expected = Seq(2, 5).map(plain.setMaxBin(32).setMaxDepth(_).fit(table()).toBytes.toSeq)
    val count = readings { data =>
      val preparer = plain.setMaxBin(32).setNumWorkers(2)
      val prepared = preparer.prepare(data)
      preparer.setFeaturesCols("c")
      assert(prepared.rows == 2000 && prepared.bytes > 6000 && files.exists(_.startsWith("rdd_")))
      val fits = Seq(2, 5).map(depth => tagged("prepared")(classifier.setMaxDepth(depth).fit(prepared)))
      val models = fits.map(Await.result(_, 1.minute))
      assert(models.map(_.toBytes.toSeq) == expected)
      assert(models.head.getMaxBin == 32 && models.head.getFeaturesCols.sameElements(Features))

      refused[ParameterException]("maxBin is 64", "with 32")(plain.setMaxBin(64).fit(prepared))
      refused[ParameterException]("weightCol", "without it")(plain.setWeightCol("id").fit(prepared))
      refused[ParameterException]("featuresCol")(classifier.setFeaturesCol("features").fit(prepared))
      refused[ParameterException]("classifier")(new EmberwoodRegressor().fit(prepared))
      prepared.close()
      assert(prepared.isClosed)
      assertThrows[IllegalStateException](plain.fit(prepared))
    }
    assert(count == 1)
    assertNothingIsLeft()
  }

  test("queries, strings and a validation DataFrame are prepared too") {
    val data = table().selectExpr("a", "cast(id % 9 as string) as shop", "id div 10 as query", "label")
    val (train, validation) = (data.where("query < 150"), data.where("query >= 150"))
    val ranker = new EmberwoodRanker().setGroupCol("query").setNumRounds(30).setEarlyStoppingRounds(2)
    val model = Using.resource(ranker.prepare(train, validation))(ranker.fit(_))
    assert(model.bestRound.nonEmpty && model.toBytes.sameElements(ranker.fit(train, validation).toBytes))
    assert(model.getFeaturesCols.toSeq == Seq("a", "shop"))
  }

  test("a train-validation split tunes a pipeline, and is saved with its best model") {
    val estimator = regressor.setFeaturesCols("sum")
    val derive = new SQLTransformer().setStatement("select *, a - 2 * b as sum from __THIS__")
    val tuned = new TrainValidationSplit()
      .setEstimator(new Pipeline().setStages(Array(derive, estimator)))
      .setEstimatorParamMaps(new ParamGridBuilder().addGrid(estimator.learningRate, Array(0.01, 0.3)).build())
      .setEvaluator(new RegressionEvaluator().setLabelCol("value"))
      .setSeed(1)
      .fit(table())
    assert(tuned.validationMetrics(1) < 0.05 && tuned.validationMetrics(0) > 0.5)
    val path = folder.resolve("tuned").toString
    tuned.write.save(path)
    val loaded = TrainValidationSplitModel.load(path)
    val best = loaded.bestModel.asInstanceOf[PipelineModel].stages.last.asInstanceOf[EmberwoodRegressionModel]
    assert(best.getLearningRate == 0.3)
    assert(loaded.transform(table()).collect().sameElements(tuned.transform(table()).collect()))
  }

  test("an estimator's thresholds reach its model, also from a map") {
    val estimator = plain
    val maps = Seq(0.5, 0.9).map(share => ParamMap(estimator.thresholds -> Array(1 - share, share)))
    val scored = estimator.fit(table(), maps).map(_.transform(table()))
    assert(scored(1).where("prediction = 1").count() < scored(0).where("prediction = 1").count())
    assert(scored.map(new BinaryClassificationEvaluator().evaluate).forall(_ > 0.99))
  }

  test("with no features named, they are the columns that play no other part") {
    val data =
      table().selectExpr("a", "if(b > 0, 'up', 'down') as `b.side`", "id % 3 as W", "value > 0 as label")
    val estimator = new EmberwoodClassifier().setWeightCol("w")
    val model = new Pipeline().setStages(Array(estimator)).fit(data).stages.head
    assert(model.asInstanceOf[EmberwoodClassificationModel].featureNames.toSeq == Seq("a", "b.side"))
    assert(!estimator.isSet(estimator.featuresCols))
    assert(accuracy(model.transform(data.withColumn("features", expr("array(1)")))) > 0.8)

    val path = folder.resolve("unnamed").toString
    estimator.saveDataset(data, path)
    assert(accuracy(estimator.fitDataset(spark, path).transform(data)) > 0.8)
    refused[DataException]("'tags'", "featuresCols")(
      estimator.fit(data.withColumn("tags", expr("array('x')")))
    )
    refused[ParameterException]("no column")(estimator.fit(data.select("w", "label")))
  }
}
