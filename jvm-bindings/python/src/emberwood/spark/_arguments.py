"""The estimators' keyword arguments, for type checkers and editors."""

from __future__ import annotations

from collections.abc import Sequence

from ._booster_params import BoosterArguments


class Arguments(BoosterArguments, total=False):
    featuresCol: str
    featuresCols: Sequence[str]
    featuresEncoding: str
    quantised: bool
    cuts: Sequence[Sequence[float]]
    labelCol: str
    weightCol: str | None
    baseMarginCol: str | None
    validationIndicatorCol: str | None
    predictionCol: str
    leafPredictionCol: str | None
    contribPredictionCol: str | None
    checkpointPath: str | None


class ClassifierArguments(Arguments, total=False):
    probabilityCol: str
    rawPredictionCol: str
    thresholds: Sequence[float] | None


class RegressorArguments(Arguments, total=False):
    labelCols: Sequence[str]


class RankerArguments(Arguments, total=False):
    groupCol: str
