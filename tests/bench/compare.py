"""Times Emberwood beside XGBoost on the same tables, threads and parameters, in one run.

It needs only the standard library. Without XGBoost and NumPy it times Emberwood alone.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from array import array
from dataclasses import dataclass
from pathlib import Path

PARAMS = {"objective": "binary:logistic", "max_depth": "8", "max_bin": "256", "eta": "0.1"}
TEST_ROWS = 100_000


@dataclass(frozen=True)
class Shape:
    rows: int
    features: int
    rounds: int

    @staticmethod
    def parse(text: str) -> Shape:
        rows, features, rounds = (int(part) for part in text.split("x"))
        return Shape(rows, features, rounds)

    def __str__(self) -> str:
        return f"{self.rows:,} x {self.features:,}, {self.rounds} rounds"


@dataclass(frozen=True)
class Timing:
    trainer: str
    bin_s: float
    train_s: float
    loss: float

    @property
    def total_s(self) -> float:
        return self.bin_s + self.train_s


def read_floats(path: Path) -> array[float]:
    return array("f", path.read_bytes())


def log_loss(labels: array[float], probabilities: array[float]) -> float:
    if len(labels) != len(probabilities):
        raise ValueError(f"{len(probabilities)} predictions for {len(labels)} rows")
    likelihoods = (p if label else 1 - p for label, p in zip(labels, probabilities))
    return -statistics.fmean(math.log(max(likelihood, 1e-15)) for likelihood in likelihoods)


def compare(shape: Shape, options: argparse.Namespace, folder: Path) -> list[Timing]:
    """Returns each trainer's median run. The trainers take turns, so they share any drift in the machine."""
    train, test, predictions = folder / "train", folder / "test", folder / "predictions"
    for seed, (stem, rows) in enumerate([(train, shape.rows), (test, min(TEST_ROWS, shape.rows))]):
        sizes = [f"--rows={rows}", f"--features={shape.features}", f"--seed={seed}", f"--out={stem}"]
        subprocess.run([options.bench, "generate", *sizes], check=True)
    labels = read_floats(test.with_suffix(".f32"))[shape.features :: shape.features + 1]

    settings = {**PARAMS, "num_round": shape.rounds, "nthread": options.threads, "device": options.device}
    shared = [f"--predictions={predictions}", *(f"{name}={value}" for name, value in settings.items())]
    commands = [[options.bench, "fit", f"--train={train}.parquet", f"--test={test}.parquet", *shared]]
    if importlib.util.find_spec("xgboost"):
        peer = [
            sys.executable,
            str(Path(__file__).with_name("xgboost_fit.py")),
            f"--features={shape.features}",
        ]
        commands.append([*peer, f"--train={train}.f32", f"--test={test}.f32", *shared])

    def run(command: list[str]) -> Timing:
        report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        trainer = f"{report.get('trainer', 'Emberwood')} on {report['device']}"
        return Timing(trainer, report["bin_s"], report["train_s"], log_loss(labels, read_floats(predictions)))

    turns = [[run(command) for command in commands] for _ in range(options.repeats)]
    return [sorted(runs, key=lambda timing: timing.total_s)[len(runs) // 2] for runs in zip(*turns)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", required=True, help="the emberwood-bench program")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("shapes", nargs="+", type=Shape.parse, metavar="ROWSxFEATURESxROUNDS")
    options = parser.parse_args()

    print(f"{options.threads} threads, median of {options.repeats} runs, {PARAMS}\n")
    print("| Table | Trainer | Bin (s) | Train (s) | Total (s) | Test loss | Time ratio | Loss ratio |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for shape in options.shapes:
        with tempfile.TemporaryDirectory() as folder:
            timings = compare(shape, options, Path(folder))
        for timing in timings:
            seconds = f"{timing.bin_s:.2f} | {timing.train_s:.2f} | {timing.total_s:.2f}"
            ratios = f"{timing.total_s / timings[0].total_s:.2f} | {timing.loss / timings[0].loss:.4f}"
            print(f"| {shape} | {timing.trainer} | {seconds} | {timing.loss:.5f} | {ratios} |", flush=True)
    if not importlib.util.find_spec("xgboost"):
        print("\nXGBoost is not installed, so there is nothing to compare with.")


if __name__ == "__main__":
    main()
