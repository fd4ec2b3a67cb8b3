"""The look that the plots share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

# Okabe and Ito's colours, which readers with any colour vision can tell apart.
BLUE, EMBER, GREEN, AMBER, SKY, PINK = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#56b4e9", "#cc79a7"
GREY = "#8c8c8c"

# For users' text. matplotlib would typeset whatever is between two dollar signs, or hand it to TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def canvas(ax: Axes | None, title: str, width: float, height: float, grid: Literal["x", "y"] | None) -> Axes:
    if ax is None:
        _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    ax.set_title(title, loc="left", fontweight="bold", **PLAIN)
    ax.spines[["top", "right"]].set_visible(False)
    if grid:
        ax.grid(axis=grid, color=GREY, alpha=0.2)
        ax.set_axisbelow(True)
    return ax


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Labels the rows 0, 1 and so on, from the top."""
    ax.set_yticks(range(len(names)), [shortened(name, 32) for name in names], **PLAIN)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def shortened(text: str, width: int) -> str:
    """One line. The end stays, since that is often where long names differ."""
    line = " ".join(text.split())
    tail = width // 3
    return line if len(line) <= width else f"{line[: width - tail - 1]}…{line[-tail:]}"


def top_of(shown: int, total: int) -> str:
    return f", top {shown} of {total}" if shown < total else ""


def require_positive(**counts: int) -> None:
    for name, count in counts.items():
        if count < 1:
            raise ValueError(f"{name} is {count}, but must be at least 1")
