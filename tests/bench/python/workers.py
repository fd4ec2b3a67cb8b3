"""Two workers of one core each against one, over TCP and with added latency."""

from __future__ import annotations

from harness import Bench, Shape, main, print_header, print_row, require_one_model

SHAPE = Shape(2_000_000, 28, 30)
TEAMS = {
    "one": [],
    "two, over encrypted TCP on loopback": ["--ranks=2", "--tcp"],
    "two, in memory": ["--ranks=2"],
    "two, in memory with 1 ms of latency": ["--ranks=2", "--latency-ms=1"],
}


def run(bench: Bench) -> None:
    table = bench.generate(SHAPE)
    print(f"{table.shape}, {table.shape.rounds} rounds, median of {bench.options.repeats} runs.\n")
    reports = bench.medians(
        [bench.emberwood(table, *flags, nthread=1) for flags in TEAMS.values()], "total_s"
    )
    require_one_model(reports)
    print_header(["Workers"], ["Bin (s)", "Train (s)", "Total (s)", "Times as fast"])
    for name, report in zip(TEAMS, reports):
        seconds = (f"{report[key]:.2f}" for key in ("bin_s", "train_s", "total_s"))
        print_row(name, *seconds, f"{reports[0]['total_s'] / report['total_s']:.2f}")


if __name__ == "__main__":
    main("One-core workers", run)
