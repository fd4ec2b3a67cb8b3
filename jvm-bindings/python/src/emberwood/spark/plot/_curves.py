from __future__ import annotations

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._models import EmberwoodModel
from ._style import BLUE, EMBER, GREY, canvas


def learning_curves(model: EmberwoodModel, metric: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A metric after each round, on the training and validation rows.

    Parameters
    ----------
    metric
        One that the fit recorded. By default the last, which is the one that decides early stopping.
    """
    history, best = model.history, model.bestRound
    if not history:
        raise ValueError("the fit recorded no metrics; give it validation rows, or set evalMetric")
    metric = metric or history[-1].metric
    curves = [series for series in history if series.metric == metric]
    if not curves:
        recorded = ", ".join(dict.fromkeys(series.metric for series in history))
        raise ValueError(f"the fit did not record '{metric}'; it has {recorded}")

    ax = canvas(ax, "Learning curves", 7, 4, grid="y")
    for series in curves:
        rounds = range(series.earlierRounds + 1, series.earlierRounds + len(series.values) + 1)
        colour = BLUE if series.rows == "train" else EMBER
        marker = "o" if len(rounds) <= 20 else ""
        ax.plot(rounds, series.values, color=colour, linewidth=2, marker=marker, ms=4, label=series.rows)
    judged = curves[-1]
    if best is not None and best > judged.earlierRounds:
        value = judged.values[best - judged.earlierRounds - 1]
        ax.axvline(best, color=GREY, linestyle="--", linewidth=1, label=f"best: {value:.4g} at round {best}")
    ax.set(xlabel="round", ylabel=metric)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.legend(frameon=False)
    return ax
