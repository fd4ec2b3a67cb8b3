"""Trains small XGBoost and LightGBM models into the folder given, and prints what each says of some rows."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from scores import flat, xgboost_scores

ROWS, SCORED_ROWS, ROUNDS = 600, 100, 4
TOWNS = ["Zürich", "東京", "", 'a "b"', "Oslo", "c\\d", *(f"town {number}" for number in range(34))]
RANDOM = np.random.default_rng(5)

Case = dict[str, Any]


def make_frame() -> Any:
    def gaps(values: Any) -> Any:
        return pd.Series(values).mask(RANDOM.random(ROWS) < 0.15)

    def categories(choices: Any, dtype: Any = None) -> Any:
        return gaps(
            pd.Categorical.from_codes(RANDOM.integers(len(choices), size=ROWS), pd.Index(choices, dtype))
        )

    return pd.DataFrame(
        {
            "double": RANDOM.normal(size=ROWS),
            "gappy": gaps(RANDOM.normal(size=ROWS)),
            "whole": RANDOM.integers(-2, 3, size=ROWS).astype(float),
            "présent": gaps(np.ones(ROWS)),
            "town": categories(TOWNS),
            "postcode": categories([60_000, 7, 501, 0, 33], np.uint16),
            "signed": categories([-5, 3, 2**40]),
        }
    )


def as_codes(frame: Any) -> Any:
    codes = {name: frame[name].cat.codes.replace(-1, np.nan) for name in frame.select_dtypes("category")}
    return frame.assign(**codes).to_numpy(dtype=np.float64)


FRAME = make_frame()
CODES = as_codes(FRAME)
# Every value matters, and so does its absence.
SIGNAL = np.sin(2 * np.nan_to_num(CODES, nan=2.5) + 1).sum(axis=1) / 2 + RANDOM.normal(scale=0.1, size=ROWS)
POSITIVE, BINARY, SHARE = np.exp(SIGNAL), SIGNAL > 1, 1 / (1 + np.exp(-SIGNAL))
GRADES = np.digitize(SIGNAL, [0.3, 1.3])
PAIR = np.column_stack([SIGNAL, 100 - SIGNAL * CODES[:, 0]])
QUERIES = [20] * (ROWS // 20)


def scored_rows(data: Any, thresholds: list[tuple[int, float]]) -> Any:
    """Some training rows, with gaps where training had none and values on and beside the thresholds."""
    rows = data[:SCORED_ROWS].copy()
    cells = rows.iloc if isinstance(rows, pd.DataFrame) else rows
    for row, (feature, threshold) in enumerate(thresholds[:20]):
        float_gap = float(np.spacing(np.float32(threshold)))
        for step, value in enumerate([threshold, np.nextafter(threshold, np.inf), threshold - float_gap / 4]):
            cells[3 * row + step, feature] = value
    cells[90:95, 0] = np.nan
    cells[93:98, 2] = np.nan
    return rows


def case(file: Path, rows: Any, scores: dict[str, Any], **options: Any) -> Case:
    table = pd.DataFrame(rows).astype(object)
    return {
        "file": file.name,
        "rows": table.where(table.notna(), None).to_numpy().tolist(),
        "scores": scores,
        **options,
    }


def xgboost_cases(folder: Path) -> Iterator[Case]:
    def train(label: Any, data: Any = FRAME, matrix: Any = None, **parameters: Any) -> Any:
        rows = xgb.DMatrix(data, label, enable_categorical=True, nthread=1, **(matrix or {}))
        return xgb.train({"nthread": 1, "max_depth": 5, **parameters}, rows, ROUNDS)

    def saved(
        name: str, booster: Any, data: Any = FRAME, omit: Any = (), scorer: Any = None, **options: Any
    ) -> Iterator[Case]:
        tree = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"][0]
        splits = zip(tree["split_indices"], tree["split_conditions"], tree["left_children"])
        thresholds = [
            (feature, float(np.float32(at))) for feature, at, left in splits if left > 0 and feature < 4
        ]
        rows = scored_rows(data, [split for split in thresholds if np.isfinite(split[1])])
        given = as_codes(rows) if options.get("category_codes") else rows
        scores = xgboost_scores(scorer or booster, rows, options.get("missing", np.nan))
        for extension in ["json", "ubj"]:
            file = folder / f"xgboost-{name.replace(':', '-')}.{extension}"
            booster.save_model(file)
            yield case(file, given, {key: scores[key] for key in scores if key not in omit}, **options)

    bounds = {"label_lower_bound": POSITIVE, "label_upper_bound": np.where(BINARY, np.inf, POSITIVE)}
    objectives: list[tuple[str, Any, dict[str, Any]]] = [
        ("reg:squarederror", SIGNAL + 100, {}),
        ("reg:squaredlogerror", POSITIVE, {}),
        ("reg:absoluteerror", SIGNAL, {}),
        ("reg:pseudohubererror", SIGNAL, {"huber_slope": 2.5}),
        ("reg:quantileerror", SIGNAL, {"quantile_alpha": [0.45, 0.5, 0.9]}),
        ("reg:expectileerror", SIGNAL, {"expectile_alpha": 0.3}),
        ("reg:logistic", SHARE, {}),
        ("binary:logistic", BINARY, {}),
        ("binary:logitraw", BINARY, {}),
        ("multi:softprob", GRADES, {"num_class": 3}),
        ("count:poisson", np.round(POSITIVE), {}),
        ("reg:gamma", POSITIVE, {}),
        ("reg:tweedie", POSITIVE, {"tweedie_variance_power": 1.2}),
        ("survival:cox", np.where(BINARY, -POSITIVE, POSITIVE), {}),
        ("survival:aft", None, {"matrix": bounds, "aft_loss_distribution": "logistic"}),
        ("rank:ndcg", GRADES, {"matrix": {"group": QUERIES}}),
        ("rank:map", BINARY, {"matrix": {"group": QUERIES}}),
        ("rank:pairwise", GRADES, {"matrix": {"group": QUERIES}}),
    ]
    for objective, label, parameters in objectives:
        # XGBoost sorts even the margins of quantiles, but not their contributions.
        omit = ["margins"] if "quantile_alpha" in parameters else []
        yield from saved(objective, train(label, objective=objective, **parameters), omit=omit)

    classes = {"objective": "multi:softprob", "num_class": 3}
    yield from saved("softmax", train(GRADES, objective="multi:softmax", num_class=3), omit=["predictions"])
    yield from saved("targets", train(PAIR))
    yield from saved("labels", train(np.column_stack([BINARY, GRADES > 0]), objective="binary:logistic"))
    yield from saved(
        "near-certain",
        train(BINARY, objective="binary:logistic", base_score=0.99999, min_child_weight=0, max_delta_step=9),
    )
    yield from saved("dart", train(SIGNAL, rate_drop=0.5, one_drop=1))
    yield from saved("forest", train(GRADES, num_parallel_tree=2, subsample=0.7, **classes))
    yield from saved("leaf-wise", train(SIGNAL, grow_policy="lossguide", max_depth=0, max_leaves=60))
    yield from saved("pruned", train(SIGNAL, CODES, tree_method="exact", gamma=2), CODES)
    yield from saved("codes", train(SIGNAL), category_codes=True)
    marked = np.nan_to_num(CODES, nan=-999)
    yield from saved("marker", train(SIGNAL, marked, {"missing": -999}), marked, missing=-999)
    # One tree of vectors becomes a tree for each output.
    by_tree = ["leaves", "weight", "gain", "cover"]
    yield from saved("vectors", train(PAIR, multi_strategy="multi_output_tree"), omit=by_tree)
    stopped = train(GRADES, num_parallel_tree=2, **classes)
    stopped.best_iteration = 1
    yield from saved("all-rounds", stopped, rounds="all")
    yield from saved("best-rounds", stopped, scorer=stopped[:2], rounds="best")


def thresholds_of(node: dict[str, Any]) -> Iterator[tuple[int, float]]:
    if "split_feature" in node:
        if node["split_feature"] < 4 and abs(node["threshold"]) < 1e30:
            yield node["split_feature"], node["threshold"]
        yield from thresholds_of(node["left_child"])
        yield from thresholds_of(node["right_child"])


def lightgbm_cases(folder: Path) -> Iterator[Case]:
    def trained(
        name: str, label: Any, data: Any = FRAME, table: Any = None, scale: float = 1, **parameters: Any
    ) -> Case:
        """Our margins are `scale` times LightGBM's raw scores."""
        small = {
            "num_threads": 1,
            "verbose": -1,
            "min_data_in_leaf": 5,
            "min_data_per_group": 5,
            "cat_smooth": 1,
        }
        booster = lgb.train(
            {**small, "learning_rate": 0.3, **parameters}, lgb.Dataset(data, label, **(table or {})), ROUNDS
        )
        file = folder / f"lightgbm-{name}.txt"
        booster.save_model(file)
        thresholds = list(thresholds_of(booster.dump_model()["tree_info"][0]["tree_structure"]))
        if parameters.get("zero_as_missing"):
            # A stated limit: LightGBM also counts values within 1e-35 of zero as missing, and we do not.
            thresholds = [split for split in thresholds if abs(split[1]) > 2e-35]
        rows = scored_rows(data, thresholds)
        if data is FRAME:
            rows["town"] = rows["town"].cat.add_categories("unseen")
            rows.iloc[80:85, 4] = "unseen"
        else:
            rows[80:83, 4] = [-1, 39.5, 1000]

        def predict(**kind: bool) -> Any:
            return booster.predict(rows, num_threads=1, **kind)

        scores = {
            "predictions": flat(predict()),
            "margins": flat(predict(raw_score=True) * scale),
            "contributions": flat(predict(pred_contrib=True) * scale),
            "leaves": flat(predict(pred_leaf=True)),
            "weight": [splits for splits in flat(booster.feature_importance()) if splits],
        }
        return case(file, rows, scores)

    for objective in [
        "regression",
        "regression_l1",
        "huber",
        "fair",
        "quantile",
        "mape",
        "poisson",
        "gamma",
        "tweedie",
    ]:
        yield trained(objective, POSITIVE, objective=objective)
    for objective in ["lambdarank", "rank_xendcg"]:
        yield trained(objective, GRADES, table={"group": QUERIES}, objective=objective)
    yield trained("binary", BINARY, objective="binary")
    yield trained("steep", BINARY, scale=2.5, objective="binary", sigmoid=2.5)
    yield trained("multiclass", GRADES, objective="multiclass", num_class=3)
    yield trained("one-against-all", GRADES, objective="multiclassova", num_class=3)
    yield trained("cross-entropy", SHARE, objective="cross_entropy")
    yield trained("custom", SIGNAL, objective=lambda margins, _: (margins - SIGNAL, np.ones(ROWS)))
    yield trained("dart", SIGNAL, boosting="dart", drop_rate=0.5, skip_drop=0)
    bagging = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7}
    yield trained("forest", BINARY, scale=1 / ROUNDS, objective="binary", **bagging)
    yield trained("constant", SIGNAL, min_gain_to_split=1e9)
    yield trained("codes", SIGNAL, CODES, {"categorical_feature": [4, 5]})
    yield trained("zero-is-missing", SIGNAL, CODES, zero_as_missing=True)
    yield trained("none-is-missing", SIGNAL, CODES, use_missing=False)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    json.dump([*xgboost_cases(folder), *lightgbm_cases(folder)], sys.stdout)
