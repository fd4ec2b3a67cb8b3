"""Trains Emberwood and its peers on Arrow tables whose columns are named as `emberwood-bench` names them."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pyarrow
import pyarrow.parquet
import xgboost
from harness import Bench, measure
from row_groups import RowGroups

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

    def __init__(self, table: Any, path: Path, explained: int = 0) -> None:
        self.table, self.path, self.explained = table, path, explained
        self.features = [table[name] for name in table.column_names if not role(name)]
        self.is_category = [pyarrow.types.is_dictionary(column.type) for column in self.features]
        self.categorical = [index for index, is_category in enumerate(self.is_category) if is_category]
        self.feature_types = ["c" if flag else "q" for flag in self.is_category] if self.categorical else None

    def values(self, wanted: str) -> Any:
        """A vector, a matrix if several columns have that role, or None."""
        columns = [self.table[name].to_numpy() for name in self.table.column_names if role(name) == wanted]
        return np.column_stack(columns) if len(columns) > 1 else next(iter(columns), None)

    def where(self, mask: Any, name: str) -> Rows:
        return Rows(self.table.filter(mask), self.path.with_name(f"{name}.parquet"))

    @cached_property
    def parts(self) -> tuple[Rows, Rows | None]:
        """The training rows and any validation rows. Their matrices are made here, off every clock."""
        held = self.values("validation")
        parts = (self, None) if held is None else (self.where(~held, "kept"), self.where(held, "held"))
        for part in filter(None, parts):
            _ = part.matrix
        return parts

    @cached_property
    def parquet(self) -> Path:
        # Without Arrow's schema, dictionaries are read back as plain strings.
        pyarrow.parquet.write_table(self.table, self.path, store_schema=False)
        return self.path

    @cached_property
    def matrix(self) -> Any:
        if pyarrow.types.is_struct(self.features[0].type):
            return RowGroups(self.parquet).whole()
        numbers = (
            column.combine_chunks().indices if is_category else column
            for column, is_category in zip(self.features, self.is_category)
        )
        return np.column_stack([column.to_numpy(zero_copy_only=False) for column in numbers])


@dataclass(frozen=True)
class Fitted:
    """Seconds in each step. Without test rows, only the first two are known."""

    bin_s: float
    train_s: float
    # A row for each test row.
    predictions: Any = None
    predict_s: float = math.nan
    # For the SHAP values of the first `explained` test rows.
    explain_s: float = math.nan
    load_s: float = math.nan


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


@dataclass(frozen=True)
class Scorer:
    """A peer's trained model."""

    predict: Callable[[Any], Any]
    explain: Callable[[Any], Any]
    save: Callable[[], Any]
    load: Callable[[Any], Any]

    def measure(self, bin_s: float, train_s: float, test: Rows | None) -> Fitted:
        if not test:
            return Fitted(bin_s, train_s)
        matrix, saved = test.matrix, self.save()
        predictions, predict_s = timed(lambda: self.predict(matrix))
        explain_s = timed(lambda: self.explain(matrix[: test.explained]))[1] if test.explained else math.nan
        load_s = timed(lambda: self.load(saved))[1]
        return Fitted(bin_s, train_s, predictions.reshape(len(test.table), -1), predict_s, explain_s, load_s)


def fit_emberwood(bench: Bench, params: Params, train: Rows, test: Rows | None = None) -> Fitted:
    settings = {**params, "nthread": bench.options.threads, "device": bench.options.device}
    command = [bench.options.bench, "fit", f"--train={train.parquet}"]
    command += [*bench.scoring(test.parquet), f"--explain={test.explained}"] if test else []
    report = measure([*command, *(f"{name}={value}" for name, value in settings.items())])
    fitted = Fitted(**{step: seconds for step, seconds in report.items() if step in Fitted.__annotations__})
    if not test:
        return fitted
    predictions = np.fromfile(bench.folder / "predictions", dtype="<f4")
    return replace(fitted, predictions=predictions.reshape(len(test.table), -1))


def xgboost_settings(bench: Bench, params: Params, train: Rows) -> dict[str, Any]:
    settings = {**params, "nthread": bench.options.threads}
    del settings["num_round"]
    if params["objective"] == "multi:softprob":
        settings["num_class"] = class_count(train)
    if "eval_metric" in params:
        settings["eval_metric"] = params["eval_metric"].split(",")
    return settings


def fit_xgboost(bench: Bench, params: Params, train: Rows, test: Rows | None = None) -> Fitted:
    settings = {**xgboost_settings(bench, params, train), "device": bench.options.device, "verbosity": 0}
    kept, held = train.parts
    matrix, bin_s = timed(lambda: xgboost_matrix(kept, settings))
    others, more_s = timed(lambda: held and xgboost_matrix(held, settings, matrix))
    watched = [(matrix, "training"), (others, "validation")] if held else []
    booster, train_s = timed(
        lambda: xgboost.train(settings, matrix, params["num_round"], evals=watched, verbose_eval=False)
    )
    typed = partial(xgboost.DMatrix, feature_types=train.feature_types, enable_categorical=True)
    scorer = Scorer(
        booster.inplace_predict,
        lambda rows: booster.predict(typed(rows), pred_contribs=True),
        booster.save_raw,
        lambda saved: xgboost.Booster(model_file=saved),
    )
    return scorer.measure(bin_s + more_s, train_s, test)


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
        feature_types=rows.feature_types,
        enable_categorical=True,
        max_bin=params["max_bin"],
        nthread=params["nthread"],
        ref=reference,
    )


def fit_lightgbm(bench: Bench, params: Params, train: Rows, test: Rows | None = None) -> Fitted:
    settings = {**params, "num_threads": bench.options.threads, "verbosity": -1}
    if params["objective"] == "multiclass":
        settings["num_class"] = class_count(train)
    kept, held = train.parts
    dataset, bin_s = timed(lambda: lightgbm_dataset(kept, settings))
    watched, more_s = timed(lambda: [dataset, lightgbm_dataset(held, settings, dataset)] if held else [])
    booster, train_s = timed(lambda: lightgbm.train(settings, dataset, valid_sets=watched))
    predict = partial(booster.predict, num_threads=bench.options.threads)
    scorer = Scorer(
        predict,
        partial(predict, pred_contrib=True),
        booster.model_to_string,
        lambda saved: lightgbm.Booster(model_str=saved),
    )
    return scorer.measure(bin_s + more_s, train_s, test)


def lightgbm_dataset(rows: Rows, params: Params, reference: Any = None) -> Any:
    queries = rows.values("qid")
    return lightgbm.Dataset(
        rows.matrix,
        rows.values("label"),
        weight=rows.values("weight"),
        group=None if queries is None else np.unique(queries, return_counts=True)[1],
        categorical_feature=rows.categorical,
        params=params,
        reference=reference,
    ).construct()


def class_count(rows: Rows) -> int:
    return int(rows.values("label").max()) + 1
