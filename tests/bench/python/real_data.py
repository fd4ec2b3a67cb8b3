"""Loads the data sets that accuracy is measured on, and splits them."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet
from trainers import Rows

TEST_SHARE = 0.2
# The features of the FlightDelays example. Actual times would give the answer away.
SCHEDULE = ["carrier", "origin", "dest", "month", "day", "sched_dep_time", "sched_arr_time", "distance"]
WEATHER = ["temp", "dewp", "humid", "wind_dir", "wind_speed", "precip", "pressure", "visib"]
LATE_MINUTES = 15


@dataclass(frozen=True)
class DataSet:
    name: str
    task: str
    load: Callable[[], Any]


def in_folder(folder: Path) -> list[DataSet]:
    """datasets.json gives each set's `task`. Its rows are the Parquet files in the folder of its name."""
    sets = json.loads((folder / "datasets.json").read_text())
    return [DataSet(name, about["task"], partial(pooled, folder / name)) for name, about in sets.items()]


def pooled(folder: Path) -> Any:
    tables = [pyarrow.parquet.ParquetFile(path).read() for path in sorted(folder.glob("*.parquet"))]
    if "qid" not in tables[0].column_names:
        return pyarrow.concat_tables(tables)
    # Each file may number its queries from the start, and the peers want a query's rows together.
    numbered, first = [], 0
    for table in tables:
        queries, numbers = np.unique(table["qid"].to_numpy(), return_inverse=True)
        numbered.append(table.drop_columns("qid").append_column("qid", pyarrow.array(first + numbers)))
        first += len(queries)
    return pyarrow.concat_tables(numbered).sort_by("qid")


def flight_delays(folder: Path) -> Any:
    keys = ["origin", "time_hour"]
    weather = pyarrow.csv.read_csv(folder / "weather.csv").select(keys + WEATHER)
    flights = pyarrow.csv.read_csv(folder / "flights.csv")
    flights = flights.filter(flights["arr_delay"].is_valid())
    # A join leaves the rows in any order.
    flights = flights.append_column("row", pyarrow.array(np.arange(len(flights))))
    flights = flights.join(weather, keys).sort_by("row")
    local_hours = flights["time_hour"].cast(pyarrow.timestamp("s", "America/New_York"))
    return (
        flights.select(SCHEDULE + WEATHER)
        .append_column("weekday", pyarrow.compute.day_of_week(local_hours))
        .append_column("label", pyarrow.compute.greater(flights["arr_delay"], LATE_MINUTES).cast("float32"))
    )


def split(rows: Rows, seed: int) -> tuple[Rows, Rows]:
    """Training rows and test rows. A query stays whole."""
    queries = rows.values("qid")
    units = np.arange(len(rows.table)) if queries is None else queries
    count = units.max() + 1
    is_test = np.random.default_rng(seed).permutation(count)[units] < TEST_SHARE * count
    return rows.where(~is_test, "train"), rows.where(is_test, "test")
