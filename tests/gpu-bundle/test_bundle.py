"""Runs a copy of dist/gpu, away from the checkout, as it would be run on another host."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SIMULATOR = {"LD_LIBRARY_PATH": str(ROOT / "target/cuda-sim")}


def run_bundle(**environment):
    with tempfile.TemporaryDirectory() as folder:
        bundle = shutil.copytree(ROOT / "dist/gpu", Path(folder) / "gpu")
        # -S hides installed packages, as on a bare host.
        command = [sys.executable, "-S", str(bundle / "run"), "--quick"]
        return subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True)


class BundleTest(unittest.TestCase):
    def test_it_is_under_8_mib(self):
        self.assertLess(sum(file.stat().st_size for file in (ROOT / "dist/gpu").iterdir()), 8 << 20)

    def test_every_step_passes_on_the_simulator(self):
        result = run_bundle(**SIMULATOR)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertIn("a fit through JNI: passed", result.stdout)
        self.assertIn("| Emberwood on cuda:0 (Emberwood CUDA simulator) |", result.stdout)
        self.assertTrue(result.stdout.endswith("4 passed, 0 failed\n"))

    def test_it_says_so_where_there_is_no_gpu(self):
        result = run_bundle(CUDA_VISIBLE_DEVICES="", LD_LIBRARY_PATH="")
        self.assertEqual(result.returncode, 2)
        self.assertRegex(result.stderr, r"\ANo usable GPU: found .*; Emberwood needs an NVIDIA GPU .*\n\Z")
