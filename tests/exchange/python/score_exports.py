"""Has XGBoost score the exports that `exports.json` lists, in the folder given, and prints the scores."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xgboost as xgb
from scores import flat, xgboost_scores


def with_texts(booster: Any, rows: Any, dictionaries: dict[str, list[str]]) -> Any:
    """Arrow numbers the categories as it meets them, so XGBoost must use the exported dictionaries."""

    def column(feature: int, values: Any) -> Any:
        texts = dictionaries.get(str(feature))
        if texts is None:
            return pa.array(values)
        return pa.array([None if np.isnan(code) else texts[int(code)] for code in values]).dictionary_encode()

    names = booster.feature_names or [f"f{index}" for index in range(rows.shape[1])]
    return pa.table([column(feature, values) for feature, values in enumerate(rows.T)], names=names)


def score(folder: Path, export: dict[str, Any]) -> dict[str, Any]:
    booster = xgb.Booster({"nthread": 1}, model_file=folder / export["file"])
    rows = np.array(export["rows"], dtype=np.float64)
    missing = np.nan if export["missing"] is None else export["missing"]

    def predict(data: Any) -> Any:
        return booster.inplace_predict(data, missing=missing, validate_features=False)

    scores = xgboost_scores(booster, rows, missing)
    scores["predictions row by row"] = flat([predict(row[np.newaxis]) for row in rows])
    if export["dictionaries"]:
        # XGBoost refuses text that is not in its dictionary, so those rows stay as codes.
        is_known = (rows[:, [int(feature) for feature in export["dictionaries"]]] != -1).all(axis=1)
        predictions = predict(rows)
        predictions[is_known] = predict(with_texts(booster, rows[is_known], export["dictionaries"]))
        scores["predictions from text"] = flat(predictions)
    return scores


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    json.dump(
        [score(folder, export) for export in json.loads((folder / "exports.json").read_bytes())], sys.stdout
    )
