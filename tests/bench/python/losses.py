"""Test losses, computed here for every trainer. None is below zero, so their ratios mean something."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from trainers import Rows

TWEEDIE_POWER = 1.5
NDCG_CUTOFF = 10
LEAST = 1e-15

# Takes the test rows, and a row of predictions for each.
Loss = Callable[[Rows, Any], float]


def mean(rows: Rows, terms: Any) -> float:
    return float(np.average(terms, weights=rows.values("weight")))


def log_loss(rows: Rows, predictions: Any) -> float:
    if predictions.shape[1] == 1:
        predictions = np.hstack([1 - predictions, predictions])
    likelihoods = predictions[np.arange(len(predictions)), rows.values("label").astype(int)]
    return mean(rows, -np.log(np.maximum(likelihoods, LEAST)))


def root_mean_square(rows: Rows, predictions: Any) -> float:
    return float(np.sqrt(mean(rows, (predictions[:, 0] - rows.values("label")) ** 2)))


def absolute_error(rows: Rows, predictions: Any) -> float:
    return mean(rows, np.abs(predictions[:, 0] - rows.values("label")))


def poisson_deviance(rows: Rows, predictions: Any) -> float:
    labels, means = rows.values("label"), predictions[:, 0]
    return 2 * mean(rows, labels * np.log(np.maximum(labels, LEAST) / means) - labels + means)


def gamma_deviance(rows: Rows, predictions: Any) -> float:
    ratios = rows.values("label") / predictions[:, 0]
    return 2 * mean(rows, ratios - 1 - np.log(ratios))


def tweedie_deviance(rows: Rows, predictions: Any) -> float:
    labels, means = rows.values("label"), predictions[:, 0]
    low, high = 1 - TWEEDIE_POWER, 2 - TWEEDIE_POWER
    return 2 * mean(rows, labels**high / (low * high) - labels * means**low / low + means**high / high)


def cox_loss(rows: Rows, predictions: Any) -> float:
    """The negative partial log likelihood for each event, with Breslow's rule for ties."""
    labels, hazards = rows.values("label"), predictions[:, 0]
    _, times = np.unique(np.abs(labels), return_inverse=True)
    at_risk = np.cumsum(np.bincount(times, hazards)[::-1])[::-1]
    return float(np.mean(np.log(at_risk[times] / hazards)[labels > 0]))


def ndcg_shortfall(rows: Rows, predictions: Any) -> float:
    """One less the mean NDCG, over the queries that have a relevant row."""
    queries, gains = rows.values("qid"), 2.0 ** rows.values("label") - 1
    starts = np.flatnonzero(queries[1:] != queries[:-1]) + 1
    shares = [
        discounted(gain[np.argsort(-scores, kind="stable")]) / discounted(np.sort(gain)[::-1])
        for gain, scores in zip(np.split(gains, starts), np.split(predictions[:, 0], starts))
        if gain.any()
    ]
    return 1 - float(np.mean(shares))


def discounted(gains: Any) -> float:
    top = gains[:NDCG_CUTOFF]
    return float(np.sum(top / np.log2(np.arange(len(top)) + 2)))
