"""The progress bar in notebooks. In a terminal the JVM draws its own."""

from __future__ import annotations

import html
import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from pyspark.sql import SparkSession

from ._jvm import jvm_class

_SECONDS_BETWEEN_UPDATES = 0.25
_SWITCH = "spark.emberwood.consoleProgress"


@contextmanager
def notebook_progress(uid: str) -> Iterator[None]:
    """Shows the fits of the estimator with this uid in the running cell, and nothing once they are over."""
    if not _is_notebook() or SparkSession.active().conf.get(_SWITCH, "true") == "false":
        yield
        return

    from IPython.display import display

    fits, context = jvm_class("spark.FitProgress"), SparkSession.active().sparkContext
    output = display(_bars([]), raw=True, display_id=True)  # type: ignore[no-untyped-call]
    is_over = threading.Event()

    def follow() -> None:
        while not is_over.wait(_SECONDS_BETWEEN_UPDATES):
            output.update(_bars(json.loads(fits.runningJson(uid))), raw=True)
        output.update(_bars([]), raw=True)

    follower = threading.Thread(target=follow, name="emberwood-progress", daemon=True)
    # A kernel copies the JVM's standard error into the cell, which would then have two bars.
    context.setLocalProperty(_SWITCH, "false")
    follower.start()
    try:
        yield
    finally:
        is_over.set()
        follower.join()
        context.setLocalProperty(_SWITCH, None)  # type: ignore[arg-type]


def _is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _bars(fits: list[dict[str, Any]]) -> dict[str, str]:
    return {"text/html": "".join(map(_bar, fits))}


def _bar(fit: dict[str, Any]) -> str:
    if fit["phase"] != "training":
        return f"<div><progress></progress> {fit['phase']} the rows</div>"
    notes = [f"round {fit['round']} of {fit['rounds']}"]
    since = f" at round {fit['metricsRound']}" if fit["metricsRound"] < fit["round"] else ""
    # The last metric is the one that decides early stopping.
    notes += [f"{name} {value:.4g}{since}" for name, value in fit["metrics"].items()][-1:]
    if fit["secondsLeft"] is not None:
        notes.append(f"{timedelta(seconds=round(fit['secondsLeft']))} left")
    bar = f'<progress value="{fit["round"]}" max="{fit["rounds"]}"></progress>'
    return f"<div>{bar} {html.escape(', '.join(notes))}</div>"
