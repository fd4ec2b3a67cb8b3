"""A very wide table with deep trees, under memory budgets, on one worker and on four."""

from __future__ import annotations

from harness import MIB, Bench, Shape, main, mebibytes, print_header, print_row, require_one_model

SHAPE = Shape(20_000, 13_000, 2)
DEPTH = 12
# Each worker's budget, by the number of workers.
BUDGETS = {1: 1024 * MIB, 4: 512 * MIB}


def run(bench: Bench) -> None:
    table = bench.generate(SHAPE)
    print(f"{table.shape} at depth {DEPTH}, {table.shape.rounds} rounds, over TCP on loopback.")
    print("The process holds every worker, and a Parquet reader for each.\n")
    memory = ["Budget of each (MiB)", "Highest peak (MiB)", "Process peak (MiB)"]
    print_header(
        ["Workers", "Sharding", "Model"], [*memory, "MB to bin", "MB a tree", "Bin (s)", "Train (s)"]
    )
    reports = []
    for ranks, budget in BUDGETS.items():
        settings = {
            "max_depth": DEPTH,
            "memoryBudget": budget,
            "nthread": max(bench.options.threads // ranks, 1),
        }
        report = bench.emberwood(table, "--stream", f"--ranks={ranks}", "--tcp", train=None, **settings)()
        reports.append(report)
        print_row(
            ranks,
            report["sharding"],
            report["model_sha256"][:12],
            *map(mebibytes, (budget, report["peak_bytes"], report["resident_bytes"])),
            f"{report['bin_traffic']['bytes'] / 1e6:,.1f}",
            f"{report['train_traffic']['bytes'] / 1e6 / table.shape.rounds:,.2f}",
            *(f"{report[key]:.2f}" for key in ("bin_s", "train_s")),
        )
    require_one_model(reports)


if __name__ == "__main__":
    main("Wide and deep", run)
