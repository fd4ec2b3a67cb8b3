"""The bytes and round trips of a fit, by the number of workers. They do not depend on the machine."""

from __future__ import annotations

import argparse

from harness import Bench, Shape, main, print_header, print_row, require_one_model

SHAPES = [Shape(2_000_000, 28, 10), Shape(100_000, 512, 3)]
RANKS = [2, 8, 32]


def run(bench: Bench) -> None:
    teams = bench.options.ranks or RANKS
    figures = ["Round trips a tree", "MB a tree", "The busiest worker's"]
    print_header(
        ["Table", "Workers", "Sharding"],
        [*figures, "Round trips to bin", "MB to bin", "The busiest worker's"],
    )
    for shape in bench.options.shapes:
        table = bench.generate(shape)
        reports = [bench.emberwood(table, "--stream", f"--ranks={ranks}", nthread=1)() for ranks in teams]
        require_one_model(reports)
        for ranks, report in zip(teams, reports):
            cells = []
            for traffic, count in [(report["train_traffic"], table.shape.rounds), (report["bin_traffic"], 1)]:
                cells.append(f"{traffic['exchanges'] / count:g}")
                cells += [f"{traffic[key] / count / 1e6:.2f}" for key in ("bytes", "busiest_bytes")]
            print_row(table.shape, ranks, report["sharding"], *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("shapes", nargs="*", type=Shape.parse, default=SHAPES, metavar="ROWSxFEATURESxROUNDS")
    parser.add_argument("--ranks", type=int, action="append", help="a team size; it may be repeated")
    main("Traffic between workers", run, parser)
