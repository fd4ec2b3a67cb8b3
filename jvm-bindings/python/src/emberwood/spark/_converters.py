"""Python's own spellings of the parameters that the native library reads as text."""

import json
from typing import Any

import numpy as np
from pyspark.ml.param import TypeConverters


def to_commas(value: Any) -> str:
    """Takes one name or number, or a list of them."""
    if np.ndim(value) == 0:
        return str(value)
    return ",".join(map(str, value))


def to_json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=_plain)


def to_size(value: Any) -> str:
    """Takes text such as `512m`, or a number of bytes."""
    return value if isinstance(value, str) else str(TypeConverters.toInt(value))


def to_switch(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool) else TypeConverters.toString(value)


def _plain(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    raise TypeError(f"Could not convert {type(value)} to JSON")
