package emberwood.spark

import emberwood.core.{DataException, ParameterException}
import org.apache.spark.SparkException
import org.apache.spark.ml.functions.{array_to_vector, vector_to_array}
import org.apache.spark.ml.linalg.{Vector, Vectors}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.{col, expr, lit}

/** Objectives that need more than one label column in and one prediction out. */
class ObjectiveSuite extends SparkSuite {
  private def plain = regressor.setFeaturesCols(Features)

  private def unlabelled = new EmberwoodRegressor().setNumRounds(20).setFeaturesCols(Features)

  private def mean(data: DataFrame, value: String) =
    data.selectExpr(s"avg(double($value))").head().getDouble(0)

  private def scoredAsArrays(estimator: EmberwoodRegressor, data: DataFrame) = {
    val scored = estimator.fit(data).transform(data)
    assert(scored.schema == estimator.transformSchema(data.schema))
    scored.withColumn("p", vector_to_array(col("prediction")))
  }

  test("Poisson predicts the mean, and names a negative label") {
    val (counts, poisson) =
      (table().withColumn("value", expr("if(a > 0, 20, 5)")), plain.setObjective("count:poisson"))
    assert(mean(poisson.fit(counts).transform(counts), "abs(prediction - value)") < 0.5)
    refused[DataException]("'value'", "-1")(poisson.fit(counts.withColumn("value", lit(-1))))
  }

  test("several labels or quantiles give a vector") {
    val targets = scoredAsArrays(unlabelled.setLabelCols("value", "c"), table())
    assert(mean(targets, "abs(p[0] - value) + abs(p[1] - c)") < 0.1)
    val quantiles =
      plain.setFeaturesCols("a").setMaxDepth(2).setObjective("reg:quantileerror").setQuantileAlpha("0.1,0.9")
    assert(math.abs(mean(scoredAsArrays(quantiles, table()), "value between p[0] and p[1]") - 0.8) < 0.05)
    val model = quantiles.fit(table())
    assert(model.predictAll(Vectors.dense(0)).size == 2)
    intercept[UnsupportedOperationException](model.predict(Vectors.dense(0)))
    refused[ParameterException]("labelCol", "labelCols")(plain.setLabelCols("a", "b").fit(table()))
  }

  test("survival times may be intervals") {
    val times = table()
      .withColumn("low", expr("if(a > 0, 40, 4)"))
      .withColumn("high", expr("if(id % 9 = 0, double('inf'), low * 2)"))
    val aft = unlabelled.setObjective("survival:aft").setLabelCols("low", "high")
    val scored = aft.fit(times).transform(times)
    assert(scored.schema == aft.transformSchema(times.schema))
    assert(mean(scored, "prediction between low and low * 2") > 0.9)
  }

  test("base margins are added in training and in scoring") {
    val data = table().withColumn("offset", expr("id % 7 * 100")).withColumn("value", expr("value + offset"))
    val model = plain.setBaseMarginCol("offset").fit(data)
    assert(mean(model.transform(data), "abs(prediction - value)") < 0.1)
    refused[DataException]("'offset'")(model.transform(data.drop("offset")))
    refused[ParameterException]("baseMarginCol")(model.predict(Vectors.zeros(3)))
    val failure = intercept[SparkException](model.transform(data.withColumn("offset", lit(null))).collect())
    assert(failure.getCause.getMessage.contains("'offset' holds null"))
    assert(mean(model.setBaseMarginCol("").transform(data), "abs(prediction + offset - value)") < 0.1)
  }

  test("a model from a saved data set refuses to score without the base margins that it was trained with") {
    val data = table().withColumn("offset", expr("id % 7 * 100")).withColumn("value", expr("value + offset"))
    val path = folder.resolve("margins").toString
    plain.setBaseMarginCol("offset").saveDataset(data, path)
    val model = plain.setBaseMarginCol("").fitDataset(spark, path)
    refused[ParameterException]("trained with base margins")(model.transform(data))
    refused[ParameterException]("trained with base margins")(model.predict(Vectors.zeros(3)))
    refused[DataException]("trained with base margins")(plain.setInitialModel(model).fit(data))
    assert(mean(model.setBaseMarginCol("offset").transform(data), "abs(prediction - value)") < 0.1)
    assert(math.abs(model.setBaseMarginCol("").predict(Vectors.dense(0.5, 0, 0)) - 0.5) < 0.2)
  }

  test("several classes take an array or a vector of base margins") {
    val data = table()
      .withColumn("label", expr("id % 3"))
      .withColumn("m", expr("transform(array(0, 1, 2), k -> if(k = label, 9, 0))"))
    val estimator = classifier.setFeaturesCols(Features).setNumRounds(1).setBaseMarginCol("m")
    val (model, vectors) = (estimator.fit(data), data.withColumn("m", array_to_vector(col("m"))))
    assert(estimator.fit(vectors, vectors).transform(vectors).head().getAs[Vector]("probability")(0) > 0.99)
    assert(accuracy(model.transform(data)) == 1)
    refused[DataException]("'m[0] of 3'")(
      estimator.fit(data.withColumn("m", expr("if(id = 1700, array(1), m)")))
    )
  }

  test("a query's rows are brought together from any partitions") {
    // Each half of the table has one row of each query, and the grade says which has the larger value.
    val data = table().withColumn("query", expr("concat('q', id % 1000)"))
    val graded = data.withColumn("label", expr("cast(a > avg(a) over (partition by query) as int)"))
    val spread = graded.where("id < 1000").coalesce(1).union(graded.where("id >= 1000").coalesce(1))
    def ranker = new EmberwoodRanker().setFeaturesCols(Features).setNumRounds(5).setMaxDepth(4)
    val model = ranker.setGroupCol("query").setEvalMetric("ndcg@1").setNumWorkers(2).fit(spread)
    val alone = ranker.setGroupCol("query").setEvalMetric("ndcg@1").fit(graded)
    assert(model.toBytes.sameElements(alone.toBytes))
    val path = folder.resolve("ranker").toString
    model.save(path)
    val firsts = EmberwoodRankerModel
      .load(path)
      .transform(graded)
      .groupBy("query")
      .agg(expr("max_by(label, prediction) as label"))
    assert(mean(firsts, "label") > 0.9 && model.history.head.values.last > 0.9)
    assert(logOf(ranker.setGroupCol("query").fit(graded)).contains("round 5 of 5, 0 s left"))
    val (saved, set) = (folder.resolve("estimator").toString, folder.resolve("queries").toString)
    ranker.setGroupCol("query").setEvalMetric("ndcg@1").save(saved)
    EmberwoodRanker.load(saved).saveDataset(spread, set)
    assert(EmberwoodRanker.load(saved).fitDataset(spark, set).toBytes.sameElements(model.toBytes))
    refused[ParameterException]("groupCol")(ranker.fit(graded))
  }

  test("a custom objective and metric train as the built-in ones do") {
    // Base margins of zero take the place of the built-in objective's intercept.
    val data = table().withColumn("zero", lit(0))
    val expected = plain.setBaseMarginCol("zero").setEvalMetric("rmse,mae").fit(data).history
    val model = plain
      .setNumWorkers(2)
      .setEvalMetric("rmse")
      .setCustomObjective { (margins, labels, gradients, hessians) =>
        for (at <- margins.indices) {
          gradients(at) = (margins(at) - labels(at)).toFloat
          hessians(at) = 1
        }
      }
      .setCustomMetric((margins, labels, values) =>
        for (row <- values.indices) values(row) = math.abs(margins(row) - labels(row))
      )
      .fit(data)
    assert(model.history.map(_.metric).toSeq == Seq("rmse", "custom"))
    for ((own, builtIn) <- model.history.zip(expected))
      assert(math.abs(own.values.last / builtIn.values.last - 1) < 0.05)
  }

  test("what a custom function throws is what the fit throws") {
    val failing =
      plain.setNumWorkers(2).setCustomObjective((_, _, _, _) => throw new ArithmeticException("mine"))
    assert(intercept[ArithmeticException](failing.fit(table())).getMessage == "mine")
    refused[ParameterException]("reg:gamma", "custom")(failing.setObjective("reg:gamma").fit(table()))
    val lock = new Object
    refused[ParameterException]("customMetric", "serialisable")(
      plain.setCustomMetric((_, _, _) => lock.notify())
    )
  }
}
