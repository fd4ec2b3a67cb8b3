"""Peak process memory beside XGBoost's and LightGBM's, from a Parquet file to the last round."""

from __future__ import annotations

from harness import (
    PEERS,
    Bench,
    Report,
    Shape,
    Table,
    installed,
    main,
    mebibytes,
    print_header,
    print_row,
    require_one_model,
)

# Each with its depth.
TABLES = {
    "tall": (Shape(4_000_000, 28, 2), 8),
    "wide": (Shape(20_000, 2000, 2), 8),
    "deep": (Shape(150_000, 200, 2), 12),
}


def frugal_budget(shape: Shape) -> int:
    """Room for all the bins and the rows' state, and 48 MiB for the rest. Raw values wait on disk."""
    return shape.rows * (shape.features + 40) + (48 << 20)


def compare(bench: Bench, peers: list[str], label: str, table: Table, depth: int) -> None:
    def fits(budget: object, *peer_flags: str) -> list[Report]:
        jobs = [bench.emberwood(table, "--stream", max_depth=depth, memoryBudget=budget)]
        jobs += [bench.peer(peer, table, *peer_flags, max_depth=depth) for peer in peers]
        return [job() for job in jobs]

    groups = {"default": fits("auto"), "frugal": fits(frugal_budget(table.shape), "--frugal")}
    require_one_model([group[0] for group in groups.values()])
    lower = [min((peer["resident_bytes"] for peer in group[1:]), default=0) for group in groups.values()]
    for settings, group in groups.items():
        for report in group:
            peak = report["resident_bytes"]
            ratios = (f"{peak / other:.2f}" if other else "" for other in lower)
            print_row(
                label, settings, report["trainer"], f"{report['train_s']:.2f}", mebibytes(peak), *ratios
            )


def run(bench: Bench) -> None:
    print(
        "By default the peers bin one matrix of floats and then free it, and Emberwood has no budget.\n"
        "When frugal, the peers stream the file and keep few histograms, and Emberwood has a budget\n"
        "that holds its bins. The peers' figures include Python and its libraries.\n"
    )
    peers = installed(*PEERS)
    ratios = ["Over the lower default peer's", "Over the lower frugal peer's"]
    print_header(["Table", "Settings", "Trainer"], ["Train (s)", "Peak (MiB)", *ratios])
    for name, (shape, depth) in TABLES.items():
        table = bench.generate(shape)
        compare(bench, peers, f"{name}: {table.shape}, depth {depth}", table, depth)


if __name__ == "__main__":
    main("Peak memory", run)
