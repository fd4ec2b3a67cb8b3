"""Checked by mypy and never run. An unused `type: ignore` is an error, so each one is an assertion."""

from emberwood.spark import (
    EmberwoodClassificationModel,
    EmberwoodClassifier,
    EmberwoodRanker,
    EmberwoodRegressionModel,
    EmberwoodRegressor,
)
from pyspark.ml import Pipeline
from pyspark.sql import DataFrame
from typing_extensions import assert_type


def usage(rows: DataFrame) -> None:
    classifier = (
        EmberwoodClassifier(eta=0.1, evalMetric=["auc"], labelCol="y").setMaxDepth(3).setWeightCol("w")
    )
    assert_type(classifier.fit(rows).setDevice("cpu"), EmberwoodClassificationModel)
    assert_type(classifier.getMaxDepth(), int)
    assert_type(EmberwoodRegressor().fit(rows, [{}]), list[EmberwoodRegressionModel])
    assert_type(EmberwoodRegressionModel.load("path"), EmberwoodRegressionModel)
    Pipeline(stages=[classifier])

    EmberwoodClassifier(max_dept=3)  # type: ignore[call-arg]
    EmberwoodRanker(thresholds=[0.5, 0.5])  # type: ignore[call-arg]
    EmberwoodRegressor(maxDepth="deep")  # type: ignore[arg-type]
