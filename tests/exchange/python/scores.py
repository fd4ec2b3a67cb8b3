"""What a peer says about some rows, in the form that the Rust tests read."""

from __future__ import annotations

from typing import Any

import numpy as np
import xgboost as xgb

IMPORTANCES = ["weight", "gain", "total_gain", "cover", "total_cover"]


def flat(values: Any) -> list[float]:
    return [float(value) for value in np.ravel(values)]


def xgboost_scores(booster: Any, rows: Any, missing: float = np.nan) -> dict[str, Any]:
    matrix = xgb.DMatrix(rows, missing=missing, enable_categorical=True, nthread=1)

    def predict(**kind: bool) -> list[float]:
        return flat(booster.predict(matrix, validate_features=False, **kind))

    def importance(kind: str) -> list[float]:
        names = booster.feature_names or [f"f{index}" for index in range(booster.num_features())]
        scores = booster.get_score(importance_type=kind)
        return [scores[name] for name in names if name in scores]

    return {
        "predictions": predict(),
        "margins": predict(output_margin=True),
        "contributions": predict(pred_contribs=True),
        "leaves": predict(pred_leaf=True),
        **{kind: importance(kind) for kind in IMPORTANCES},
    }
