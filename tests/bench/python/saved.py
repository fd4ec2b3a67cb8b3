"""The time from opening the input to the first round, for a Parquet file and for its saved data set."""

from __future__ import annotations

from harness import Bench, Shape, main, mebibytes, print_header, print_row, require_one_model

SHAPES = [Shape(2_000_000, 28, 1), Shape(100_000, 512, 1)]


def run(bench: Bench) -> None:
    print(f"Median of {bench.options.repeats} runs. Both inputs are in the page cache.\n")
    print_header(["Table", "Input"], ["Size (MiB)", "To the first round (s)", "Times sooner"])
    for index, shape in enumerate(SHAPES):
        table, saved = bench.generate(shape), bench.folder / f"saved-{index}"
        bench.call("save", f"--train={table.parquet}", f"--out={saved}", *bench.settings(table, {}))
        jobs = [bench.emberwood(table, "--stream"), bench.emberwood(table, train=saved)]
        reports = bench.medians(jobs, "first_round_s")
        require_one_model(reports)
        inputs = {"Parquet": [table.parquet], "saved data set": list(saved.iterdir())}
        for (name, files), report in zip(inputs.items(), reports):
            size, seconds = sum(file.stat().st_size for file in files), report["first_round_s"]
            sooner = reports[0]["first_round_s"] / seconds
            print_row(table.shape, name, mebibytes(size), f"{seconds:.3f}", f"{sooner:.1f}")


if __name__ == "__main__":
    main("Saved data sets", run)
