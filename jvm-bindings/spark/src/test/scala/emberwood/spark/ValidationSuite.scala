package emberwood.spark

import emberwood.core.{DataException, ParameterException}
import org.apache.spark.ml.evaluation.RegressionEvaluator
import org.apache.spark.sql.functions.{col, expr}

/** Validation rows, the metrics' history, and going on from a model. */
class ValidationSuite extends SparkSuite {
  private def noisy = table().withColumn("value", expr("value + 2 * c")).withColumn("held", col("id") >= 1500)

  private def plain = regressor.setFeaturesCols("a", "b")

  private def stopping = plain.setNumRounds(100).setEvalMetric("mae,rmse").setEarlyStoppingRounds(3)

  private lazy val stopped = stopping.setValidationIndicatorCol("held").fit(noisy)

  test("early stopping keeps the best round, and the history is saved with the model") {
    val path = folder.resolve("stopped").toString
    stopped.save(path)
    val model = EmberwoodRegressionModel.load(path)
    val (best, errors) = (model.bestRound.get, model.history.last.values)
    assert(
      model.history.map(_.toString).toSeq == Seq(
        "train mae",
        "train rmse",
        "validation mae",
        "validation rmse"
      )
    )
    assert(model.numTrees == best && errors.length == best + 3 && errors(best - 1) == errors.min)
    val error = new RegressionEvaluator().setLabelCol("value").evaluate(model.transform(noisy.where("held")))
    assert(math.abs(error - errors.min) < 1e-5)
  }

  test("a second DataFrame on two workers gives that model too, and the log has the metrics") {
    val log = logOf {
      val model =
        stopping.setNumWorkers(2).fit(noisy.where("not held"), noisy.where("held").select("value", "b", "a"))
      assert(model.toBytes.sameElements(stopped.toBytes))
    }
    val logged =
      """training rmse \S+, validation mae \S+, validation rmse (\S+),""".r.findAllMatchIn(log).toSeq
    assert(math.abs(logged.last.group(1).toDouble - stopped.history.last.values.last) < 1e-4)
  }

  test("validation rows that do not suit are refused") {
    refused[ParameterException]("earlyStoppingRounds", "validation")(stopping.fit(noisy))
    refused[ParameterException]("validationIndicatorCol")(
      plain.setValidationIndicatorCol("held").fit(noisy, noisy)
    )
    refused[DataException]("'a'", "string")(plain.fit(noisy, noisy.withColumn("a", expr("string(a)"))))
    refused[DataException]("'features'", "slots")(
      regressor.fit(assembled(noisy), assembled(noisy, Features.reverse))
    )
  }

  test("five rounds and five more give ten, on any workers and with the features in any order") {
    def five = classifier.setNumRounds(5).setSubsample(0.7)
    val start = five.setFeaturesCols(Features).fit(table())
    val ten = five.setFeaturesCols(Features).setNumRounds(10).fit(table()).toBytes
    val more = five.setInitialModel(start).setFeaturesCols(Features.reverse)
    assert(more.fit(table()).toBytes.sameElements(ten))
    val listed = five.setInitialModel(start).setNumWorkers(2).fit(assembled(table(), Features.reverse))
    assert(listed.toBytes.sameElements(ten))
    refused[ParameterException]("initialModel")(more.save(folder.resolve("more").toString))
    refused[DataException]("lacks", "'c'")(more.setFeaturesCols("a", "b", "id").fit(table()))
    refused[ParameterException]("binary:logistic")(
      regressor.setFeaturesCols(Features).setInitialModel(start).fit(table())
    )
  }
}
