from __future__ import annotations

from matplotlib.axes import Axes

from .._models import EmberwoodModel
from ._style import EMBER, canvas, name_rows, require_positive, top_of

_MEANINGS = {
    "total_gain": "share of the total gain",
    "total_cover": "share of the total cover",
    "gain": "mean gain of a split",
    "cover": "mean cover of a split",
    "weight": "splits",
}


def importance(
    model: EmberwoodModel, kind: str = "total_gain", top: int = 20, *, ax: Axes | None = None
) -> Axes:
    """The features that the trees rely on most.

    Parameters
    ----------
    kind
        `total_gain`, `total_cover`, `gain`, `cover` or `weight`, as in XGBoost.
    top
        The most features to show.
    """
    require_positive(top=top)
    scores = model.featureImportance(kind)
    names = list(scores)[:top]
    is_share = kind.startswith("total_")
    whole = (sum(scores.values()) or 1) if is_share else 1
    values = [scores[name] / whole for name in names]

    title = f"Feature importance{top_of(len(names), len(scores))}"
    ax = canvas(ax, title, 7, 1.1 + 0.27 * max(len(names), 3), grid=None)
    bars = ax.barh(range(len(names)), values, height=0.7, color=EMBER)
    ax.bar_label(bars, [f"{value:.1%}" if is_share else _number(value) for value in values], padding=4)
    name_rows(ax, names)
    ax.set(xlabel=_MEANINGS[kind], xticks=[], xmargin=0.12)
    ax.spines["bottom"].set_visible(False)
    return ax


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"
