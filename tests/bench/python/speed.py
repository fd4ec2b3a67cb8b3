"""Times Emberwood beside XGBoost on the same tables, threads and parameters, from data in memory."""

from __future__ import annotations

import argparse

from harness import PARAMS, Bench, Shape, installed, main, print_header, print_row

SHAPES = [Shape(1_000_000, 28, 100), Shape(100_000, 512, 30)]


def run(bench: Bench) -> None:
    print(f"{bench.options.threads} threads, median of {bench.options.repeats} runs, {PARAMS}\n")
    peers = installed("XGBoost")
    figures = ["Bin (s)", "Train (s)", "Total (s)", "Test loss", "Time ratio", "Loss ratio"]
    print_header(["Table", "Trainer"], figures)
    for shape in bench.options.shapes:
        # The peer reads plain floats, so a GPU host needs no Parquet reader for it.
        train = bench.generate(shape, "--floats")
        test = bench.generate_test(train, "--floats")
        jobs = [bench.emberwood(train, *bench.scoring(test.parquet))]
        jobs += [bench.peer(peer, train, *bench.scoring(test.floats), train=train.floats) for peer in peers]
        reports = bench.medians([bench.with_loss(job, test) for job in jobs], "total_s")
        for report in reports:
            print_row(
                f"{train.shape}, {train.shape.rounds} rounds",
                f"{report['trainer']} on {report['device']}",
                *(f"{report[key]:.2f}" for key in ("bin_s", "train_s", "total_s")),
                f"{report['loss']:.5f}",
                f"{report['total_s'] / reports[0]['total_s']:.2f}",
                f"{report['loss'] / reports[0]['loss']:.4f}",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("shapes", nargs="*", type=Shape.parse, default=SHAPES, metavar="ROWSxFEATURESxROUNDS")
    main("Speed", run, parser)
