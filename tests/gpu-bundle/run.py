#!/usr/bin/env python3
"""Tests and times Emberwood's CUDA path on this host. It needs an NVIDIA driver and Python.

With a JRE it also fits through JNI, and with XGBoost installed it times that too.
It exits with 0 if all passed, 1 if something failed and 2 if there is no usable GPU.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
NO_GPU = 2
SMOKE_TEST = "emberwood.smoke.JniSmoke"


def succeeds(*command: str) -> bool:
    return subprocess.run(command, check=False).returncode == 0


def same_model_as_cpu(bench: str, rows: int, rounds: int) -> bool:
    """Covers sizes at which the reference trainer would take too long."""
    with tempfile.TemporaryDirectory() as folder:
        table = f"{folder}/table"
        if not succeeds(bench, "generate", f"--rows={rows}", "--features=28", "--seed=0", f"--out={table}"):
            return False
        files = [f"--train={table}.parquet", f"--test={table}.parquet", f"--predictions={table}.out"]
        settings = ["objective=binary:logistic", "maxDepth=8", f"numRounds={rounds}"]
        results = []
        for device in ("cpu", "cuda"):
            command = [bench, "fit", *files, *settings, f"device={device}"]
            fit = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
            if fit.returncode != 0:
                return False
            print(fit.stdout, end="", flush=True)
            results.append((json.loads(fit.stdout)["model_sha256"], Path(f"{table}.out").read_bytes()))
        return results[0] == results[1]


def run_steps(programs: str, quick: bool) -> int:
    bench, check = f"{programs}/emberwood-bench", f"{programs}/emberwood-gpu-check"
    probe = subprocess.run([check, "0"], check=False, capture_output=True, text=True)
    if probe.returncode != 0:
        print(probe.stderr, end="", file=sys.stderr)
        return NO_GPU
    print(f"GPU: {probe.stdout.splitlines()[0]}")

    shapes = ["3000x8x2"] if quick else ["1000000x28x100", "10000000x28x100", "200000x1000x100"]
    timing = [sys.executable, str(HERE / "speed.py"), f"--bench={bench}", "--device=cuda", "--repeats=1"]
    steps: dict[str, Callable[[], bool]] = {
        "random cases against the reference trainer": lambda: succeeds(check, "1" if quick else "10"),
        "a larger fit against the CPU": lambda: same_model_as_cpu(
            bench, *((5000, 2) if quick else (2_000_000, 20))
        ),
        "a fit through JNI": lambda: succeeds("java", "-cp", f"{programs}/jni-smoke", SMOKE_TEST),
        "timings": lambda: succeeds(*timing, *shapes),
    }
    if not shutil.which("java"):
        print("There is no java on the PATH, so the fit through JNI is skipped.")
        del steps["a fit through JNI"]

    failures = 0
    for name, step in steps.items():
        print(f"\n== {name}", flush=True)
        start = time.monotonic()
        passed = step()
        failures += not passed
        print(
            f"== {name}: {'passed' if passed else 'FAILED'} in {time.monotonic() - start:.0f} s", flush=True
        )
    print(f"\n{len(steps) - failures} passed, {failures} failed")
    return 1 if failures else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use tiny sizes, whose timings mean nothing")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(HERE / "programs.tar.xz", folder)
        return run_steps(folder, quick)


if __name__ == "__main__":
    sys.exit(main())
