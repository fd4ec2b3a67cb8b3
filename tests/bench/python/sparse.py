"""Sparse vectors of two widths, with the same number of entries, beside XGBoost and LightGBM."""

from __future__ import annotations

import signal
import subprocess

from harness import PEERS, Bench, Report, Shape, installed, main, mebibytes, print_header, print_row

SHAPES = [Shape(200_000, 10_000, 3), Shape(200_000, 1_000_000, 3)]
ENTRIES = 50
# XGBoost's default, since each of its nodes has a histogram of every feature.
DEPTH = 6
PEER_LIMIT_S = 60


def print_fit(label: str, report: Report, ours: Report) -> None:
    print_row(
        label,
        report["trainer"],
        *(f"{report[key]:.2f}" for key in ("bin_s", "train_s")),
        f"{report['loss']:.5f}",
        mebibytes(report["resident_bytes"]),
        *(f"{report[key] / ours[key]:.2f}" for key in ("total_s", "resident_bytes")),
    )


def run(bench: Bench) -> None:
    print(f"{ENTRIES} entries a row, depth {DEPTH}, one run each. The peers get a CSR matrix.")
    print("LightGBM rearranges its bins once before the first round, which counts as training.\n")
    peers = installed(*PEERS)
    figures = ["Bin (s)", "Train (s)", "Test loss", "Peak (MiB)", "Time ratio", "Memory ratio"]
    print_header(["Table", "Trainer"], figures)
    for shape in SHAPES:
        train = bench.generate(shape, f"--entries={ENTRIES}")
        test = bench.generate_test(train, f"--entries={ENTRIES}")
        label, scoring = f"{train.shape}, {train.shape.rounds} rounds", bench.scoring(test.parquet)
        ours = bench.with_loss(bench.emberwood(train, "--stream", *scoring, max_depth=DEPTH), test)()
        print_fit(label, ours, ours)
        for peer in peers:
            job = bench.peer(peer, train, *scoring, f"--limit-s={PEER_LIMIT_S}", max_depth=DEPTH)
            try:
                print_fit(label, bench.with_loss(job, test)(), ours)
            except subprocess.CalledProcessError as error:
                if error.returncode != -signal.SIGALRM:
                    raise
                print_row(label, f"{peer}, stopped unfinished after {PEER_LIMIT_S} s", *[""] * len(figures))


if __name__ == "__main__":
    main("Sparse input", run)
