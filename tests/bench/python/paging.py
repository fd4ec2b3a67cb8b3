"""Rounds that page their bins from disk, against rounds in memory and against the disk's own speed."""

from __future__ import annotations

import mmap
import os
import time
from pathlib import Path

from harness import MIB, Bench, Shape, main, mebibytes, print_header, print_row, require_one_model

SHAPE = Shape(500_000, 256, 3)
# For 122 MiB of bins, beside 17 MiB of row state and labels.
BUDGET = 64 * MIB
BLOCK_BYTES = 8 * MIB
# Readers of files ask for a little that is not bins.
LEAST_FROM_DISK = 0.95


def read_rate(path: Path) -> float:
    """Bytes a second, reading a file from start to end past the page cache."""
    file = os.open(path, os.O_RDONLY | os.O_DIRECT)
    try:
        os.fsync(file)
        with mmap.mmap(-1, BLOCK_BYTES) as aligned:
            start, size = time.perf_counter(), path.stat().st_size
            for offset in range(0, size, BLOCK_BYTES):
                os.preadv(file, [aligned], offset)
            return size / (time.perf_counter() - start)
    finally:
        os.close(file)


def run(bench: Bench) -> None:
    table = bench.generate(SHAPE)
    # This also leaves nothing of the table for the disk to write while the fits run.
    rate = max(read_rate(table.parquet) for _ in range(bench.options.repeats))
    jobs = [bench.emberwood(table, "--stream", memoryBudget=budget) for budget in ("auto", BUDGET)]
    resident, paged = bench.medians(jobs, "train_s")
    require_one_model([resident, paged])
    asked, from_disk = paged["train_file_bytes"], paged["train_disk_bytes"]
    if not bench.options.quick and (asked < MIB or from_disk < LEAST_FROM_DISK * asked):
        raise SystemExit(
            f"The rounds asked files for {asked} bytes, and {from_disk} came from the disk, so this is no\n"
            "measure of paging. Set TMPDIR to a folder on a local disk."
        )

    print(f"{table.shape}, {table.shape.rounds} rounds, median of {bench.options.repeats} runs.")
    print(
        f"At its best the disk reads {mebibytes(rate)} MiB a second. The kernel counts what came from it.\n"
    )
    disk_s = from_disk / rate
    print_header(["What"], ["From the disk (MiB)", "Time (s)", "Over the longer of the first two"])
    print_row("rounds in memory", mebibytes(resident["train_disk_bytes"]), f"{resident['train_s']:.2f}", "")
    print_row("the disk alone", mebibytes(from_disk), f"{disk_s:.2f}", "")
    ratio = paged["train_s"] / max(resident["train_s"], disk_s)
    name = f"rounds under a budget of {mebibytes(BUDGET)} MiB"
    print_row(name, mebibytes(from_disk), f"{paged['train_s']:.2f}", f"{ratio:.2f}")


if __name__ == "__main__":
    main("Paging from disk", run)
