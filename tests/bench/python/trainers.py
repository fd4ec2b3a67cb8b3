"""Trains Emberwood and its peers on Arrow tables whose columns are named as `emberwood-bench` names them."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pyarrow
import pyarrow.parquet
import xgboost
from harness import Bench, measure

Params = Mapping[str, Any]
ROLES = ("label", "weight", "qid", "validation", "base_margin")


def role(name: str) -> str | None:
    return next((role for role in ROLES if name == role or name.startswith(f"{role}.")), None)


def with_dictionaries(table: Any) -> Any:
    """Numbers the texts of a whole table, so that its parts give the peers the same codes."""
    columns = [
        column.combine_chunks().dictionary_encode() if is_text(column.type) else column
        for column in table.columns
    ]
    return pyarrow.table(columns, table.column_names)


def is_text(kind: Any) -> bool:
    return bool(pyarrow.types.is_string(kind) or pyarrow.types.is_large_string(kind))


class Rows:
    """A table from `with_dictionaries`, or a part of one, in the forms that the trainers read."""

    def __init__(self, table: Any, path: Path) -> None:
        self.table, self.path = table, path
        self.features = [table[name] for name in table.column_names if not role(name)]
        self.is_category = [pyarrow.types.is_dictionary(column.type) for column in self.features]

    def values(self, wanted: str) -> Any:
        """A vector, a matrix if several columns have that role, or None."""
        columns = [self.table[name].to_numpy() for name in self.table.column_names if role(name) == wanted]
        return np.column_stack(columns) if len(columns) > 1 else next(iter(columns), None)

    def where(self, mask: Any, name: str) -> Rows:
        return Rows(self.table.filter(mask), self.path.with_name(f"{name}.parquet"))

    @cached_property
    def parquet(self) -> Path:
        # Without Arrow's schema, dictionaries are read back as plain strings.
        pyarrow.parquet.write_table(self.table, self.path, store_schema=False)
        return self.path

    @cached_property
    def matrix(self) -> Any:
        numbers = (
            column.combine_chunks().indices if is_category else column
            for column, is_category in zip(self.features, self.is_category)
        )
        return np.column_stack([column.to_numpy(zero_copy_only=False) for column in numbers])


@dataclass(frozen=True)
class Fitted:
    train_s: float
    # A row for each test row. None without any.
    predictions: Any


def fit_emberwood(bench: Bench, params: Params, train: Rows, test: Rows | None = None) -> Fitted:
    settings = {**params, "nthread": bench.options.threads, "device": bench.options.device}
    command = [bench.options.bench, "fit", f"--train={train.parquet}"]
    command += bench.scoring(test.parquet) if test else []
    report = measure([*command, *(f"{name}={value}" for name, value in settings.items())])
    if not test:
        return Fitted(report["train_s"], None)
    predictions = np.fromfile(bench.folder / "predictions", dtype="<f4")
    return Fitted(report["train_s"], predictions.reshape(len(test.table), -1))


def fit_xgboost(bench: Bench, params: Params, train: Rows, test: Rows | None = None) -> Fitted:
    settings = {**params, "nthread": bench.options.threads, "device": bench.options.device, "verbosity": 0}
    if params["objective"] == "multi:softprob":
        settings["num_class"] = class_count(train)
    rounds, held_out, watched = settings.pop("num_round"), train.values("validation"), []
    if held_out is None:
        matrix = xgboost_matrix(train, settings)
    else:
        matrix = xgboost_matrix(train.where(~held_out, "kept"), settings)
        others = xgboost_matrix(train.where(held_out, "held"), settings, matrix)
        watched = [(matrix, "training"), (others, "validation")]
        settings["eval_metric"] = params["eval_metric"].split(",")
    start = time.perf_counter()
    booster = xgboost.train(settings, matrix, rounds, evals=watched, verbose_eval=False)
    seconds = time.perf_counter() - start
    return Fitted(seconds, test and booster.inplace_predict(test.matrix).reshape(len(test.table), -1))


def xgboost_matrix(rows: Rows, params: Params, reference: Any = None) -> Any:
    labels = rows.values("label")
    targets = {"label": labels}
    if params["objective"] == "survival:aft":
        targets = {
            "label_lower_bound": np.abs(labels),
            "label_upper_bound": np.where(labels > 0, labels, np.inf),
        }
    return xgboost.QuantileDMatrix(
        rows.matrix,
        **targets,
        **{name: rows.values(name) for name in ("weight", "qid", "base_margin")},
        feature_types=["c" if is_category else "q" for is_category in rows.is_category],
        enable_categorical=True,
        max_bin=params["max_bin"],
        nthread=params["nthread"],
        ref=reference,
    )


def fit_lightgbm(bench: Bench, params: Params, train: Rows, test: Rows | None = None) -> Fitted:
    # Left to itself, it times two ways to build histograms, which round differently.
    settings = {**params, "num_threads": bench.options.threads, "verbosity": -1, "force_col_wise": True}
    if params["objective"] == "multiclass":
        settings["num_class"] = class_count(train)
    queries = train.values("qid")
    dataset = lightgbm.Dataset(
        train.matrix,
        train.values("label"),
        weight=train.values("weight"),
        group=None if queries is None else np.unique(queries, return_counts=True)[1],
        categorical_feature=[index for index, is_category in enumerate(train.is_category) if is_category],
        params=settings,
    ).construct()
    start = time.perf_counter()
    booster = lightgbm.train(settings, dataset)
    seconds = time.perf_counter() - start
    if not test:
        return Fitted(seconds, None)
    predictions = booster.predict(test.matrix, num_threads=bench.options.threads)
    return Fitted(seconds, predictions.reshape(len(test.table), -1))


def class_count(rows: Rows) -> int:
    return int(rows.values("label").max()) + 1
