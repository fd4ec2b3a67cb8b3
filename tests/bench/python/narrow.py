"""The bytes that a fit holds after its last batch, for each width of float."""

from __future__ import annotations

from harness import MIB, Bench, Shape, main, print_header, print_row

SHAPE = Shape(30_000, 512, 1)


def run(bench: Bench) -> None:
    print_header(["Table", "Values"], ["Held with the labels (MiB)", "Bytes a value", "Over f32's"])
    held = {}
    for precision in ("f32", "f16", "fp8"):
        table = bench.generate(SHAPE, f"--precision={precision}")
        count = held[precision] = bench.emberwood(table, "--stream")()["ingested_bytes"]
        each = count / table.shape.rows / table.shape.features
        print_row(table.shape, precision, f"{count / MIB:.1f}", f"{each:.3f}", f"{count / held['f32']:.3f}")


if __name__ == "__main__":
    main("Raw values", run)
