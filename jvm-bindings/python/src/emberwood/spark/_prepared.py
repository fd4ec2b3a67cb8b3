"""Rows that are binned once for many fits."""

from __future__ import annotations

from typing import Any

from ._errors import translated


class PreparedDataset:
    """What an estimator's `prepare` gives. Close it, or use it in `with`, to free the cluster's storage."""

    def __init__(self, twin: Any) -> None:
        self._twin = twin

    @property
    def rows(self) -> int:
        return int(self._twin.rows())

    @property
    def bytes(self) -> int:
        return int(self._twin.bytes())

    @property
    def isClosed(self) -> bool:
        return bool(self._twin.isClosed())

    @translated()
    def close(self) -> None:
        self._twin.close()

    def __enter__(self) -> PreparedDataset:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return str(self._twin.toString())
