package emberwood.spark

import emberwood.core.ParameterException
import org.apache.spark.ml.linalg.{SparseVector, Vector, Vectors}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.{col, expr, udf}

/** Importance, leaf indices and SHAP values. */
class ExplanationSuite extends SparkSuite {
  private def explaining = classifier.setLeafPredictionCol("leaves").setContribPredictionCol("shap")

  private lazy val binary = explaining.setFeaturesCols(Features).fit(table())

  test("importance follows the label") {
    val shares = binary.featureImportances.toArray
    assert(shares(1) > shares(0) && shares(2) < 0.01 && math.abs(shares.sum - 1) < 1e-12)
    val stumps = regressor.setFeaturesCols(Features).setMaxDepth(1).setNumRounds(2).fit(table())
    assert(stumps.featureImportance("weight") == Map("b" -> 2.0))
    refused[ParameterException]("'split'", "total_gain")(binary.featureImportance("split"))
  }

  test("a model describes itself and its trees") {
    val model = classifier.setFeaturesCols(Features).setEvalMetric("auc").fit(table())
    info(model.summary)
    assert(model.summary.matches("(?s)objective +binary:logistic.*train auc +0\\.99.*splits\nb +number.*"))
    assert(model.toString.endsWith("objective=binary:logistic, numTrees=10, numFeatures=3"))
    assert(model.treeText(0).startsWith("b < ") && model.treeJson(9).contains(""""feature":"a""""))
    refused[emberwood.core.ParameterException]("no tree 10")(model.treeText(10))
  }

  test("each class's contributions sum to its margin, and rows in the same leaves score alike") {
    val data = table()
      .withColumn("label", expr("int(a > 0) + int(b > 0)"))
      .withColumn("m", expr("array(0, id % 2, 0)"))
    val estimator = explaining.setFeaturesCols(Features).setBaseMarginCol("m")
    val scored = estimator.fit(data).transform(data)
    assert(scored.columns.sameElements(estimator.transformSchema(data.schema).fieldNames))
    val rows = scored.select("rawPrediction", "shap", "leaves", "m").collect()
    for (row <- rows) {
      val sums = row.getAs[Vector](1).toArray.grouped(Features.length + 1).map(_.sum).toArray
      assert(
        Vectors.sqdist(Vectors.dense(sums), row.getAs[Vector](0)) < 1e-9 && row.getSeq[Int](2).size == 30
      )
    }
    assert(rows.groupBy(row => (row.get(2), row.get(3))).values.forall(_.map(_.get(0)).distinct.length == 1))
  }

  test("a wide model's contributions are sparse") {
    val hashed = udf((id: Long) => Vectors.sparse(1 << 20, Seq((id % 2).toInt * 1000 + 7 -> 1.0)))
    val data = spark.range(100).select(hashed(col("id")).as("features"), expr("id % 2").as("label"))
    val row = explaining.fit(data).transform(data).head()
    val shap = row.getAs[SparseVector]("shap")
    assert(shap.size == (1 << 20) + 1 && shap.indices.toSet.subsetOf(Set(7, 1007, 1 << 20)))
    assert(math.abs(shap.values.sum - row.getAs[Vector]("rawPrediction")(1)) < 1e-5)
  }

  test("only the outputs that a query uses are computed") {
    def computed(query: DataFrame) = query.queryExecution.sparkPlan.collect { case score: ScoreExec =>
      score.scorer.fields.map(_.name)
    }.flatten
    val scored = binary.transform(table())
    val filtered = scored.where("leaves[0] > 0").select("id")
    assert(computed(filtered) == Seq("leaves") && filtered.collect().length == 2000)
    assert(
      computed(scored.groupBy("prediction").count()) == Seq("rawPrediction", "probability", "prediction")
    )
    assert(computed(scored.select("shap")) == Seq("shap") && scored.count() == 2000)
  }
}
