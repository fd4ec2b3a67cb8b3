import pytest
from emberwood.spark import (
    DataException,
    EmberwoodClassificationModel,
    EmberwoodClassifier,
    EmberwoodRegressor,
)
from pyspark.ml import Pipeline
from pyspark.ml.evaluation import BinaryClassificationEvaluator, RegressionEvaluator
from pyspark.ml.feature import SQLTransformer
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder, TrainValidationSplit
from pyspark.sql.functions import udf


def test_cross_validation_picks_the_better_map_and_is_saved(rows, tmp_path):
    estimator = EmberwoodClassifier(maxDepth=2)
    grid = ParamGridBuilder().addGrid(estimator.numRounds, [0, 8]).build()
    tuned = CrossValidator(
        estimator=estimator,
        estimatorParamMaps=grid,
        evaluator=BinaryClassificationEvaluator(),
        numFolds=2,
        parallelism=2,
        seed=1,
    ).fit(rows)
    assert tuned.avgMetrics[0] == 0.5 and tuned.avgMetrics[1] > 0.9

    tuned.save(str(tmp_path / "tuned"))
    loaded = CrossValidatorModel.load(str(tmp_path / "tuned"))
    assert isinstance(loaded.bestModel, EmberwoodClassificationModel) and loaded.bestModel.numTrees == 8
    assert [list(values.values()) for values in loaded.getEstimatorParamMaps()] == [[0], [8]]


def test_a_split_tunes_a_whole_pipeline(rows):
    estimator = EmberwoodRegressor(featuresCols=["wave"], labelCol="x", numRounds=10)
    pipeline = Pipeline(
        stages=[SQLTransformer(statement="select *, exp(x) as wave from __THIS__"), estimator]
    )
    grid = ParamGridBuilder().addGrid(estimator.learningRate, [0.01, 0.5]).build()
    evaluator = RegressionEvaluator(labelCol="x")
    tuned = TrainValidationSplit(
        estimator=pipeline, estimatorParamMaps=grid, evaluator=evaluator, seed=1
    ).fit(rows)
    assert tuned.bestModel.stages[1].getLearningRate() == 0.5


@pytest.mark.classic
def test_a_list_of_maps_reads_the_rows_once(spark, rows):
    reads = spark.sparkContext.accumulator(0)

    @udf("double")
    def counted(value):
        reads.add(1)
        return value

    estimator = EmberwoodRegressor(numRounds=3)
    maps = [{estimator.maxDepth: 1}, {estimator.learningRate: 1, estimator.evalMetric: ["mae"]}, {}]
    models = estimator.fit(rows.withColumn("x", counted("x")), maps)
    assert reads.value == 600
    assert [model.getMaxDepth() for model in models] == [1, 6, 6]
    assert [model.toBytes() for model in models] == [estimator.fit(rows, values).toBytes() for values in maps]


def test_a_failed_fit_is_raised_by_tuning(rows):
    estimator = EmberwoodRegressor(labelCol="absent")
    grid = ParamGridBuilder().addGrid(estimator.maxDepth, [1, 2]).build()
    tuning = TrainValidationSplit(
        estimator=estimator, estimatorParamMaps=grid, evaluator=RegressionEvaluator(), parallelism=2
    )
    with pytest.raises(DataException, match="absent"):
        tuning.fit(rows)
