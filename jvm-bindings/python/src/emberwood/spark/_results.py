"""Plain values that describe a model or a fit."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


class Text(str):
    """Several lines, which a prompt or a notebook shows as `print` would."""

    __repr__ = str.__str__


@dataclass(frozen=True)
class Series:
    """One metric on one kind of rows, after each round."""

    rows: str
    """`train` or `validation`."""
    metric: str
    earlierRounds: int
    """The rounds that the model had before the first value."""
    values: list[float] = field(repr=False)


@dataclass(frozen=True)
class Split:
    """A test of one feature. `yes`, `no` and `missing` are the nodes that a row goes on to."""

    feature: str
    condition: str
    yes: int
    no: int
    missing: int
    gain: float
    threshold: float | None = None
    categories: list[Any] | None = None


@dataclass(frozen=True)
class Node:
    value: float
    """What it adds to the margin as a leaf."""
    cover: float
    """The sum of its rows' hessians."""
    split: Split | None


@dataclass(frozen=True)
class Tree:
    output: int
    """The output, or class, that it adds to."""
    nodes: list[Node]
    """The first is the root."""


@dataclass(frozen=True, repr=False)
class MemoryPlan:
    """The memory that one worker would take."""

    hostBytes: dict[str, int]
    """What the host holds through the rounds, by purpose."""
    gpuBytes: dict[str, int]
    """The same for the GPU. It is empty in a plan for the CPU."""
    peakHostBytes: int
    diskBytes: int
    binResidence: str
    """`resident`, or where the bins are paged from: `host` or `disk`."""
    text: str

    def __repr__(self) -> str:
        return self.text
