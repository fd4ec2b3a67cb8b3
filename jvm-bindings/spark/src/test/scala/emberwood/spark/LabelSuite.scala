package emberwood.spark

import emberwood.core.DataException
import org.apache.spark.ml.evaluation._
import org.apache.spark.ml.linalg.Vectors
import org.apache.spark.sql.functions.{col, expr, lit}
import org.apache.spark.sql.types.{BooleanType, DoubleType, StringType}

/** Labels and weights. */
class LabelSuite extends SparkSuite {
  private def plain = classifier.setFeaturesCols(Features)

  test("predictions hold the user's own labels") {
    val expected = probabilities(plain.fit(table()), table())
    val cases = Seq(
      ("label + 1", Seq(1.0, 2.0), DoubleType),
      ("cast(2 * label - 1 as decimal(3, 1))", Seq(-1.0, 1.0), DoubleType),
      ("label = 1", Seq(false, true), BooleanType),
      ("if(label = 1, 'sí', 'no')", Seq("no", "sí"), StringType)
    )
    for ((label, labels, predictionType) <- cases) withClue(label) {
      val data = table().withColumn("label", expr(label))
      val model = plain.fit(data)
      val scored = model.transform(data)
      assert(model.labels == labels)
      assert(scored.schema("prediction").dataType == predictionType)
      assert(plain.transformSchema(data.schema).map(_.dataType) == scored.schema.map(_.dataType))
      assert(accuracy(scored) > 0.95)
      assert(probabilities(model, data) == expected)
    }
  }

  test("Spark's evaluators read the outputs") {
    assert(new BinaryClassificationEvaluator().evaluate(plain.fit(table()).transform(table())) > 0.99)

    val three = table().withColumn("label", expr("cast(a > 0 as int) + cast(b > 0 as int)"))
    val model = plain.fit(three)
    assert((model.numClasses, model.numTrees) == ((3, 30)))
    assert(
      new MulticlassClassificationEvaluator().setMetricName("logLoss").evaluate(model.transform(three)) < 0.1
    )

    val fitted = regressor.setFeaturesCols(Features).fit(table()).transform(table())
    assert(new RegressionEvaluator().setLabelCol("value").setMetricName("r2").evaluate(fitted) > 0.99)
  }

  test("one class is a valid model") {
    for (label <- Seq[Any](1, 7, "only")) {
      val data = table(100).withColumn("label", lit(label))
      assert(accuracy(plain.fit(data).transform(data)) == 1, label)
    }
  }

  test("weights weigh") {
    val data = spark.range(100).selectExpr("0 as a", "id % 2 as value", "if(id % 2 = 1, 3, 1) as w")
    val model = regressor.setFeaturesCols("a").setWeightCol("w").fit(data)
    assert(math.abs(model.predict(Vectors.dense(0)) - 0.75) < 1e-4)
  }

  test("one huge label, or a few huge weights, do not stop the other rows from being learnt") {
    val error = expr("sqrt(avg(pow(prediction - value, 2)))")
    // The outlier has a feature to itself, so that a tree can set it aside.
    val outlier = table().withColumn("c", col("id") === 0).withColumn("value", expr("if(c, 1e9, value)"))
    val model = regressor.setFeaturesCols(Features).setNumRounds(200).fit(outlier)
    assert(model.transform(outlier).where("not c").select(error).head().getDouble(0) < 0.1)

    val uneven = table().withColumn("w", expr("if(id % 10 = 0, 1e6, 1)"))
    val weighted = regressor.setFeaturesCols(Features).setWeightCol("w").setNumRounds(100).fit(uneven)
    assert(weighted.transform(uneven).where("w = 1").select(error).head().getDouble(0) < 0.3)
  }

  test("one positive in 10,000 is found") {
    val data = table(200000).withColumn("label", expr("cast(id % 10000 = 0 as int)"))
    val marked = data.withColumn("c", expr("cast(id % 1000 = 0 as int)"))
    val scored = plain.setNumRounds(20).setMinChildWeight(0).fit(marked).transform(marked)
    assert(new BinaryClassificationEvaluator().evaluate(scored) > 0.999)
  }

  test("bad labels and weights name the column and the value") {
    def spoilt(column: String, value: String) =
      table().withColumn("w", lit(1)).withColumn(column, expr(s"if(id = 1234, $value, $column)"))
    refused[DataException]("'label'", "0.5")(plain.fit(spoilt("label", "0.5d")))
    refused[DataException]("'label'", "null")(plain.fit(spoilt("label", "null")))
    refused[DataException]("'value'", "NaN")(
      regressor.setFeaturesCols("a").fit(spoilt("value", "double('nan')"))
    )
    refused[DataException]("'w'", "-2")(plain.setWeightCol("w").fit(spoilt("w", "-2")))
    refused[DataException]("'value'", "string")(
      regressor.setFeaturesCols("a").fit(table().withColumn("value", lit("")))
    )
  }
}
