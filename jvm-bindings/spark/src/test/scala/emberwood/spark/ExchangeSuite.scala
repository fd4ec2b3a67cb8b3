package emberwood.spark

import emberwood.core.{DiskException, ModelException, ParameterException}
import org.apache.spark.sql.functions.expr

import java.nio.file.Files

/** Other libraries' files as Spark models. `tests/exchange` checks the conversions against those libraries. */
class ExchangeSuite extends SparkSuite {
  private def path(name: String) = s"file:${folder.resolve(name)}"

  test("an export comes back with its labels, categories and scores") {
    val data = table().selectExpr(
      "id",
      "float(a) as a",
      "string(id % 5) as town",
      "if(a > id % 5 / 5, 'yes', 'no') as label"
    )
    val model = classifier.setFeaturesCols("a", "town").fit(data)
    for (name <- Seq("model.json", "model.ubj")) {
      model.exportXGBoost(path(name))
      val imported = EmberwoodClassificationModel.importFrom(path(name))
      assert(imported.labels == Seq("no", "yes"))
      assert(probabilities(imported, data).zip(probabilities(model, data)).forall { case (one, other) =>
        math.abs(one(1) - other(1)) < 1e-6
      })
    }
    assert(Files.readString(folder.resolve("model.json")).startsWith("{\""))
    refused[DiskException]("model.json")(model.exportXGBoost(path("model.json")))
    refused[ParameterException](".json", ".ubj")(model.exportXGBoost(path("model.bin")))
    refused[ParameterException]("'float'", "floatInputs")(
      model.exportXGBoost(path("new.json"), Map("float" -> true))
    )
    refused[ModelException]("EmberwoodClassificationModel")(
      EmberwoodRankerModel.importFrom(path("model.json"))
    )
  }

  test("a LightGBM model scores, is saved and trains on") {
    val lines = Seq(
      "tree num_tree_per_iteration=1 max_feature_idx=0 objective=regression feature_names=a feature_infos=[-1:1]",
      "Tree=0 num_leaves=2 split_feature=0 split_gain=2 threshold=0 decision_type=2 left_child=-1 right_child=-2"
    ).map(_.replace(' ', '\n'))
    val text =
      lines.mkString("\n\n") + "\nleaf_value=10 20\nleaf_count=5 5\ninternal_count=10\n\nend of trees\n"
    Files.writeString(folder.resolve("model.txt"), text)
    EmberwoodRegressionModel.importFrom(path("model.txt")).save(path("saved"))
    val (model, data) =
      (EmberwoodRegressionModel.load(path("saved")), table().withColumn("value", expr("if(a > 0, 25, 15)")))
    assert(model.transform(data).where("prediction != value - 5").isEmpty)
    val more = regressor.setFeaturesCols("a").setInitialModel(model).fit(data)
    assert(more.numTrees == 21 && more.transform(data).where("abs(prediction - value) > 0.1").isEmpty)
    refused[ModelException]("floatInputs")(model.exportXGBoost(path("doubles.json")))
    model.exportXGBoost(path("floats.json"), Map("floatInputs" -> true))
    refused[ParameterException]("'rounds'", "best")(
      EmberwoodRegressionModel.importFrom(path("floats.json"), Map("rounds" -> 3))
    )
  }
}
