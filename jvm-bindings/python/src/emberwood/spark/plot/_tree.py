from __future__ import annotations

import itertools
import textwrap

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from .._models import EmberwoodModel
from .._results import Node
from ._style import GREY, PLAIN, canvas, require_positive

_LOWERS_TO_RAISES = LinearSegmentedColormap.from_list("lowers to raises", ["#7fb8dc", "#f7f7f7", "#eea878"])


def tree(model: EmberwoodModel, index: int = 0, depth: int = 4, *, ax: Axes | None = None) -> Axes:
    """One tree, from left to right. A branch is as thick as its share of the cover.

    Parameters
    ----------
    index
        The tree's number, from 0.
    depth
        The most splits to follow from the root. What is beyond them is summed up in one box.
    """
    require_positive(depth=depth)
    nodes = model.tree(index).nodes
    places = _places(nodes, depth)
    levels, lines = (1 + max(axis) for axis in zip(*places.values()))
    largest = max(abs(node.value) for node in nodes if node.split is None) or 1
    whole = nodes[0].cover or 1

    title = f"Tree {index} of {model.numTrees}"
    ax = canvas(ax, title, max(2.5 * levels, 4), 0.9 + 0.52 * max(lines, 3), grid=None)
    for number, (level, line) in places.items():
        node, box = nodes[number], {"boxstyle": "round,pad=0.35", "edgecolor": GREY, "linewidth": 0.8}
        if node.split is None or level == depth:
            leaves = _leaf_values(nodes, number)
            text = f"{leaves[0]:+.3g}"
            if len(leaves) > 1:
                text = f"{len(leaves)} leaves, {min(leaves):+.2g} to {max(leaves):+.2g}"
                box["linestyle"] = "--"
            box["facecolor"] = _LOWERS_TO_RAISES(0.5 + node.value / largest / 2)
        else:
            text = textwrap.fill(node.split.condition, 24, max_lines=2, placeholder="…")
            box["facecolor"] = "white"
            for answer, child in (("yes", node.split.yes), ("no", node.split.no)):
                label = f"{answer}, missing" if child == node.split.missing else answer
                _branch(ax, (level, line), places[child], label, nodes[child].cover / whole)
        ax.text(level, line, text, va="center", ha="left", fontsize=9, color="black", bbox=box, **PLAIN)
    ax.set(xlim=(-0.05, levels - 0.25), ylim=(lines - 0.3, -0.8))
    ax.set_axis_off()
    return ax


def _places(nodes: list[Node], depth: int) -> dict[int, tuple[int, float]]:
    """Each shown node's level and line. The ends take a line each, and a split is between its children."""
    places: dict[int, tuple[int, float]] = {}
    lines = itertools.count()

    def place(number: int, level: int) -> float:
        split = nodes[number].split
        if split is None or level == depth:
            line = float(next(lines))
        else:
            line = (place(split.yes, level + 1) + place(split.no, level + 1)) / 2
        places[number] = level, line
        return line

    place(0, 0)
    return places


def _leaf_values(nodes: list[Node], number: int) -> list[float]:
    values, waiting = [], [nodes[number]]
    while waiting:
        node = waiting.pop()
        if node.split is None:
            values.append(node.value)
        else:
            waiting += [nodes[node.split.yes], nodes[node.split.no]]
    return values


def _branch(ax: Axes, parent: tuple[int, float], child: tuple[int, float], label: str, share: float) -> None:
    across, down = [parent[0] + 0.1, parent[0] + 0.1, child[0]], [parent[1], child[1], child[1]]
    ax.plot(across, down, color="#bdbdbd", linewidth=0.8 + 7 * share, solid_capstyle="butt", zorder=1)
    ax.annotate(
        label, child, (-8, 2 + 3.5 * share), textcoords="offset points", ha="right", va="bottom", fontsize=7.5
    )
