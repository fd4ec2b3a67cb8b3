from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame
from pyspark.sql.functions import col, rand

from .._models import EmberwoodModel
from ._style import BLUE, EMBER, GREY, canvas, name_rows, require_positive, top_of

_CONTRIBUTIONS = "emberwood_contributions"
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [BLUE, "#b58bb8", EMBER]).with_extremes(
    bad=GREY
)


def shap_values(
    model: EmberwoodModel,
    dataset: DataFrame,
    rows: int = 2000,
    top: int = 15,
    output: int = 0,
    *,
    ax: Axes | None = None,
) -> Axes:
    """How far each feature moves each row's margin: a dot for each row, coloured by the feature's value.

    Categories and missing values are grey.

    Parameters
    ----------
    dataset
        Rows to explain.
    rows
        The size of the random sample of them that is scored and brought to the driver.
    top
        The most features to show.
    output
        The position of the class or target to explain, where the model has several outputs.
    """
    require_positive(rows=rows, top=top)
    names, used = model.featureNames, model.featureImportances.indices
    sample = _explained(model, dataset.orderBy(rand(0)).limit(rows))
    if not sample:
        raise ValueError("the DataFrame has no rows to explain")
    outputs = len(sample[0][0]) // (len(names) + 1)
    if not 0 <= output < outputs:
        raise ValueError(f"output is {output}, but must be from 0 to {outputs - 1}")
    effects = np.array([row[0].toArray()[output * (len(names) + 1) + used] for row in sample])
    shown = np.argsort(-np.abs(effects).mean(axis=0), kind="stable")[:top]
    values = _feature_values(model, dataset, [row[1:] for row in sample], names, used[shown].tolist())

    title = f"SHAP values{f' of output {output}' if outputs > 1 else ''}{top_of(len(shown), len(used))}"
    ax = canvas(ax, title, 7.5, 1.2 + 0.36 * max(len(shown), 4), grid=None)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    dots = ax.scatter(
        effects[:, shown].T,
        [place + _swarm(effects[:, feature]) for place, feature in enumerate(shown)],
        c=np.ravel([_ranks(column) for column in values]),
        s=8,
        cmap=_LOW_TO_HIGH,
        vmin=0,
        vmax=1,
        linewidths=0,
        plotnonfinite=True,
        rasterized=True,
    )
    name_rows(ax, [names[feature] for feature in used[shown]])
    ax.set_xlabel(f"change in the margin, for each of {len(sample):,} rows")
    scale = ax.figure.colorbar(dots, ax=ax, aspect=45, pad=0.02)
    scale.set_ticks([0, 1], labels=["low", "high"])
    scale.set_label("feature value (grey: category or missing)", labelpad=-14, fontsize="small")
    scale.ax.tick_params(length=0)
    scale.ax.spines[:].set_visible(False)
    return ax


def _explained(model: EmberwoodModel, sample: DataFrame) -> list[Any]:
    """Each row's contributions, and then its feature columns."""
    features = model.featureNames if model.isSet("featuresCols") else [model.getFeaturesCol()]
    # With no other outputs, the rows may have been scored already.
    outputs = ("predictionCol", "probabilityCol", "rawPredictionCol", "leafPredictionCol")
    only = {model.getParam(name): "" for name in outputs if model.hasParam(name)}
    scored = model.transform(sample, {**only, model.contribPredictionCol: _CONTRIBUTIONS})
    return scored.select(_CONTRIBUTIONS, *map(_column, features)).collect()


def _column(name: str) -> Column:
    return col("`" + name.replace("`", "``") + "`")


def _feature_values(
    model: EmberwoodModel, dataset: DataFrame, rows: list[Any], names: list[str], features: Sequence[int]
) -> list[list[Any]]:
    """A list for each of `features`. Values that are packed, or stand for categories, are None."""
    if model.getFeaturesEncoding():
        return [[None] * len(rows) for _ in features]
    if model.isSet("featuresCols"):
        return [[row[feature] for row in rows] for feature in features]
    # The model matches a vector's slots by name where they have names.
    metadata = dataset.select(_column(model.getFeaturesCol())).schema[0].metadata
    attributes = metadata.get("ml_attr", {}).get("attrs", {})
    slots = {slot.get("name", "").lower(): slot["idx"] for kind in attributes.values() for slot in kind}
    nominal = {slot["idx"] for slot in attributes.get("nominal", [])}
    places = [slots.get(names[feature].lower(), feature) for feature in features]
    return [
        [None if vector is None or place in nominal else vector[place] for (vector,) in rows]
        for place in places
    ]


def _ranks(values: list[Any]) -> NDArray[np.float64]:
    """From 0 for the lowest to 1 for the highest, so that outliers do not take all the colour."""
    ordered = [
        row
        for row, value in enumerate(values)
        if value is not None and not isinstance(value, str) and value == value
    ]
    ranks = np.full(len(values), np.nan)
    if ordered:
        _, inverse, counts = np.unique(
            [values[row] for row in ordered], return_inverse=True, return_counts=True
        )
        middles = np.cumsum(counts) - counts / 2
        ranks[ordered] = ((middles - middles[0]) / (np.ptp(middles) or 1))[inverse]
    return ranks


def _swarm(effects: NDArray[np.float64]) -> NDArray[np.float64]:
    """Spreads dots up and down by how crowded their place is."""
    counts, edges = np.histogram(effects, bins=60)
    crowding = np.interp(effects, (edges[:-1] + edges[1:]) / 2, np.convolve(counts, [1, 2, 1], "same"))
    spread: NDArray[np.float64] = np.random.default_rng(0).uniform(-0.4, 0.4, len(effects))
    return spread * crowding / float(crowding.max())
