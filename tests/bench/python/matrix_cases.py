"""The tables and parameters of the matrix."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import losses
import numpy as np
import options
import pyarrow
import pyarrow.parquet
import real_data
from harness import QUICK_ROWS, Bench, Shape
from trainers import Params, with_dictionaries

# A fifth of each table is kept for testing.
TALL_ROWS = 1_250_000


@dataclass(frozen=True)
class Case:
    load: Callable[[Bench], Any]
    rounds: int
    changes: Params = field(default_factory=dict)
    loss: losses.Loss = losses.log_loss


def generated(rows: int, features: int, *flags: str) -> Callable[[Bench], Any]:
    return lambda bench: pyarrow.parquet.read_table(bench.generate(Shape(rows, features, 0), *flags).parquet)


def changed(change: Callable[[int, Any, Any], Any], bench: Bench) -> Any:
    """The tall table, with each feature put through `change`."""
    table, random = generated(TALL_ROWS, 28)(bench), np.random.default_rng(0)
    features = table.drop_columns("label")
    columns = [change(index, column.to_numpy(), random) for index, column in enumerate(features.columns)]
    return pyarrow.table([*columns, table["label"]], [*features.column_names, "label"])


def with_gaps(_: int, values: Any, random: Any) -> Any:
    return np.where(random.random(len(values)) < 0.25, np.float32("nan"), values)


def coarsened(index: int, values: Any, _: Any) -> Any:
    """Every other feature has few values, and the rest are zero in nine rows out of ten."""
    return np.round(2 * values) if index % 2 else np.where(values > np.quantile(values, 0.9), values, 0)


def with_validation(bench: Bench) -> Any:
    table = generated(TALL_ROWS, 28)(bench)
    return table.append_column("validation", pyarrow.array(np.arange(len(table)) % 5 == 0))


def queries(bench: Bench) -> Any:
    shape = Shape(QUICK_ROWS if bench.options.quick else 250_000, 64, 0)
    return pyarrow.table(options.variants(shape)["graded queries"])


def real(load: Callable[[], Any]) -> Callable[[Bench], Any]:
    return lambda bench: with_dictionaries(load().slice(0, QUICK_ROWS if bench.options.quick else None))


def cases(flights: Path | None) -> dict[str, Case]:
    tall = generated(TALL_ROWS, 28)
    found = {
        "small": Case(generated(25_000, 28), 100, {"max_depth": 6}),
        "tall": Case(tall, 100),
        "taller": Case(generated(10 * TALL_ROWS, 28), 10),
        "wide": Case(generated(125_000, 512), 30),
        "missing": Case(partial(changed, with_gaps), 30),
        "coarse": Case(partial(changed, coarsened), 30),
        "sparse": Case(generated(125_000, 2000, "--entries=50"), 20, {"max_depth": 6}),
        "ranking": Case(queries, 30, {"objective": "rank:ndcg"}, losses.ndcg_shortfall),
        "leaf-wise": Case(tall, 30, {"grow_policy": "lossguide", "max_leaves": 63, "max_depth": 0}),
        "sampled": Case(tall, 30, {"subsample": 0.5, "colsample_bytree": 0.5}),
        "validated": Case(with_validation, 30, {"eval_metric": "logloss,auc"}),
    }
    if flights:
        found["flights"] = Case(real(partial(real_data.flight_delays, flights)), 100)
    folder = os.environ.get("EMBERWOOD_DATA")
    sets = {data.name: real(data.load) for data in real_data.in_folder(Path(folder))} if folder else {}
    for name, case in {
        "adult": partial(Case, rounds=100, changes={"max_depth": 6}),
        "covertype": partial(Case, rounds=30, changes={"objective": "multi:softprob"}),
    }.items():
        if name in sets:
            found[name] = case(sets[name])
    return found
