"""The parameters that are about Spark's columns, beside those of the native library."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasWeightCol

from ._booster_params import DEFAULTS, BoosterParams

T = TypeVar("T")
P = TypeVar("P", bound=Params)


def declare(name: str, converter: Callable[[Any], T], doc: str) -> Param[T]:
    return Param(Params._dummy(), name, doc, converter)


class EmberwoodParams(BoosterParams, HasWeightCol):
    """What estimators and their models have in common."""

    featuresCols = declare(
        "featuresCols",
        TypeConverters.toListString,
        "Plain columns to use as features, in place of featuresCol.",
    )
    featuresEncoding = declare(
        "featuresEncoding",
        TypeConverters.toString,
        "What the bits in byte, short and binary feature columns mean, such as f16, bf16 or e4m3.",
    )
    quantised = declare(
        "quantised",
        TypeConverters.toBoolean,
        "Whether the features are bin codes, so that nothing is sketched.",
    )
    cuts = declare(
        "cuts",
        TypeConverters.toListListFloat,
        "For each quantised feature, the ascending values at which its code rises by one.",
    )
    checkpointPath = declare(
        "checkpointPath",
        TypeConverters.toString,
        "A folder where a fit keeps its trees, so that it can resume after a lost driver.",
    )
    baseMarginCol = declare(
        "baseMarginCol", TypeConverters.toString, "Margins that the trees add to, in training and in scoring."
    )
    leafPredictionCol = declare(
        "leafPredictionCol",
        TypeConverters.toString,
        "An output column with the leaf that a row ends in in each tree.",
    )
    contribPredictionCol = declare(
        "contribPredictionCol",
        TypeConverters.toString,
        "An output column with each feature's SHAP value and then the bias.",
    )

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(
            **DEFAULTS,
            featuresEncoding="",
            quantised=False,
            checkpointPath="",
            baseMarginCol="",
            leafPredictionCol="",
            contribPredictionCol="",
        )

    def getFeaturesCols(self) -> list[str]:
        return self.getOrDefault(self.featuresCols)

    def getFeaturesEncoding(self) -> str:
        return self.getOrDefault(self.featuresEncoding)

    def getQuantised(self) -> bool:
        return self.getOrDefault(self.quantised)

    def getCuts(self) -> list[list[float]]:
        return self.getOrDefault(self.cuts)

    def getCheckpointPath(self) -> str:
        return self.getOrDefault(self.checkpointPath)

    def getBaseMarginCol(self) -> str:
        return self.getOrDefault(self.baseMarginCol)

    def getLeafPredictionCol(self) -> str:
        return self.getOrDefault(self.leafPredictionCol)

    def getContribPredictionCol(self) -> str:
        return self.getOrDefault(self.contribPredictionCol)

    def setFeaturesEncoding(self: P, value: str) -> P:
        return self._set(featuresEncoding=value)

    def setBaseMarginCol(self: P, value: str) -> P:
        return self._set(baseMarginCol=value)

    def setLeafPredictionCol(self: P, value: str) -> P:
        return self._set(leafPredictionCol=value)

    def setContribPredictionCol(self: P, value: str) -> P:
        return self._set(contribPredictionCol=value)
