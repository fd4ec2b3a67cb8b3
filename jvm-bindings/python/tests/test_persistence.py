import pyspark
import pytest
from emberwood.spark import (
    EmberwoodClassificationModel,
    EmberwoodRanker,
    EmberwoodRegressionModel,
    EmberwoodRegressor,
    ModelException,
)
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import VectorAssembler
from pyspark.sql.utils import is_remote


def test_a_model_keeps_its_trees_and_parameters(model, rows, tmp_path):
    model.copy().setThresholds([0.3, 0.7]).write().overwrite().save(str(tmp_path))
    loaded = EmberwoodClassificationModel.load(str(tmp_path))
    assert (loaded.uid, loaded.getThresholds(), loaded.getMaxDepth()) == (model.uid, [0.3, 0.7], 3)
    assert loaded.getFeaturesCols() == ["x", "noise", "plan"]
    assert loaded.toBytes() == model.toBytes() == (tmp_path / "data/model.emberwood").read_bytes()
    assert loaded.transform(rows).first().probability == model.transform(rows).first().probability


def test_a_model_of_another_class_is_refused(model, tmp_path):
    if is_remote() and pyspark.__version__.startswith("4.0."):
        pytest.skip("a Spark 4.0 server reports whatever load throws as an InvocationTargetException")
    model.write().overwrite().save(str(tmp_path))
    with pytest.raises(ModelException, match="EmberwoodClassificationModel"):
        EmberwoodRegressionModel.load(str(tmp_path))


def test_an_estimator_keeps_its_parameters(spark, tmp_path):
    EmberwoodRanker(groupCol="query", eta=0.1, cuts=[[1, 2], [3]]).save(str(tmp_path / "ranker"))
    loaded = EmberwoodRanker.load(str(tmp_path / "ranker"))
    assert (loaded.getGroupCol(), loaded.getLearningRate(), loaded.getCuts()) == ("query", 0.1, [[1, 2], [3]])
    assert not loaded.isSet("maxDepth")


def test_a_pipeline_is_saved_and_loaded(rows, tmp_path):
    stages = [VectorAssembler(inputCols=["x"], outputCol="features"), EmberwoodRegressor(numRounds=3)]
    fitted = Pipeline(stages=stages).fit(rows)
    fitted.save(str(tmp_path / "pipeline"))
    assert (
        PipelineModel.load(str(tmp_path / "pipeline")).transform(rows).collect()
        == fitted.transform(rows).collect()
    )


@pytest.mark.classic
def test_scala_and_python_load_each_others_models(spark, model, rows, tmp_path):
    scala = spark._jvm.emberwood.spark
    model.save(str(tmp_path / "python"))
    assert (
        bytes(scala.EmberwoodClassificationModel.load(str(tmp_path / "python")).toBytes()) == model.toBytes()
    )

    trained = scala.EmberwoodRegressor().setNumRounds(4).setPredictionCol("guess").fit(rows._jdf)
    trained.save(str(tmp_path / "scala"))
    loaded = EmberwoodRegressionModel.load(str(tmp_path / "scala"))
    assert loaded.getNumRounds() == 4
    assert loaded.transform(rows).first().guess == trained.transform(rows._jdf).first().getAs("guess")


@pytest.mark.classic
def test_export_and_import(rows, tmp_path):
    model = EmberwoodRegressor(featuresCols=["x", "noise"], numRounds=3).fit(
        rows.selectExpr("float(x)", "noise", "label")
    )
    model.exportXGBoost(str(tmp_path / "model.json"))
    imported = EmberwoodRegressionModel.importFrom(str(tmp_path / "model.json"), missing=-999)
    assert imported.getFeaturesCols() == ["x", "noise"] and "-999" in imported.summary()
    assert imported.transform(rows).first().prediction == pytest.approx(
        model.transform(rows).first().prediction
    )
