from __future__ import annotations

from matplotlib.axes import Axes

from .._results import MemoryPlan
from ._style import BLUE, EMBER, GREY, canvas, name_rows

_BINS = {"resident": "resident", "host": "paged from the host", "disk": "paged from disk"}


def memory_plan(plan: MemoryPlan, *, ax: Axes | None = None) -> Axes:
    """What a worker holds through the rounds, and the most that it takes on the host and on disk."""
    peaks = {"host": plan.peakHostBytes, "disk": plan.diskBytes}
    groups = [
        (f"GPU in the rounds: {_size(sum(plan.gpuBytes.values()))}", EMBER, plan.gpuBytes),
        (f"Host in the rounds: {_size(sum(plan.hostBytes.values()))}", BLUE, plan.hostBytes),
        ("At the peak, with raw values", GREY, peaks),
    ]
    lines = sum(1 + len(sizes) for _, _, sizes in groups if sizes)
    ax = canvas(ax, f"Memory plan: bins {_BINS[plan.binResidence]}", 7, 0.6 + 0.28 * lines, grid=None)

    names: list[str] = []
    for heading, colour, sizes in groups:
        used = sorted((item for item in sizes.items() if item[1] > 0), key=lambda item: -item[1])
        if used:
            purposes, counts = zip(*used)
            first = len(names) + 1
            ax.text(0, first - 0.85, heading, color=colour, fontweight="bold", va="center")
            bars = ax.barh(range(first, first + len(used)), counts, height=0.7, color=colour)
            ax.bar_label(bars, list(map(_size, counts)), padding=4)
            names += ["", *purposes]
    name_rows(ax, names)
    ax.set(xticks=[], xmargin=0.18)
    ax.spines["bottom"].set_visible(False)
    return ax


def _size(count: int) -> str:
    power = min(max((count.bit_length() - 1) // 10, 1), 4)
    return f"{count / 1024**power:.1f} {'KMGT'[power - 1]}iB"
