"""Sparse vectors of two widths, with the same number of entries, beside XGBoost and LightGBM."""

from __future__ import annotations

from harness import PEERS, Bench, Shape, installed, main, mebibytes, print_header, print_row

SHAPES = [Shape(200_000, 10_000, 5), Shape(200_000, 1_000_000, 5)]
ENTRIES = 50
# XGBoost's default, since each of its nodes has a histogram of every feature.
DEPTH = 6


def run(bench: Bench) -> None:
    print(f"{ENTRIES} entries a row, depth {DEPTH}, one run each. The peers get a CSR matrix.\n")
    peers = installed(*PEERS)
    figures = ["Bin (s)", "Train (s)", "Test loss", "Peak (MiB)", "Time ratio", "Memory ratio"]
    print_header(["Table", "Trainer"], figures)
    for shape in SHAPES:
        train = bench.generate(shape, f"--entries={ENTRIES}")
        test = bench.generate_test(train, f"--entries={ENTRIES}")
        scoring = bench.scoring(test.parquet)
        jobs = [bench.emberwood(train, "--stream", *scoring, max_depth=DEPTH)]
        jobs += [bench.peer(peer, train, *scoring, max_depth=DEPTH) for peer in peers]
        reports = [bench.with_loss(job, test)() for job in jobs]
        for report in reports:
            print_row(
                f"{train.shape}, {train.shape.rounds} rounds",
                report["trainer"],
                *(f"{report[key]:.2f}" for key in ("bin_s", "train_s")),
                f"{report['loss']:.5f}",
                mebibytes(report["resident_bytes"]),
                *(f"{report[key] / reports[0][key]:.2f}" for key in ("total_s", "resident_bytes")),
            )


if __name__ == "__main__":
    main("Sparse input", run)
