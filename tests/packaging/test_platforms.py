"""Compares the aarch64 library, under qemu, and a CPU-only build with the x86-64 library."""

import os
import shutil
import subprocess
import unittest

from installed import OUTSIDE, ROOT, app, artifact, run

AARCH64_ROOT = ROOT / ".tools/aarch64-java"
AARCH64_JAVA = [
    "qemu-aarch64",
    "-L",
    AARCH64_ROOT,
    AARCH64_ROOT / "usr/lib/jvm/java-17-openjdk-arm64/bin/java",
]
FITS = [
    f"numRounds=8,{settings}"
    for settings in (
        "objective=reg:squarederror",
        "objective=multi:softprob,maxDepth=4",
        "objective=count:poisson,subsample=0.7,colsampleBynode=0.5",
        "objective=reg:tweedie,numLeaves=20,maxBin=1000",
        "objective=reg:absoluteerror,maxBin=16,regAlpha=1",
    )
]


def command(java, fits, ahead=()):
    class_path = [*ahead, app("2.13")[0], artifact("emberwood-core")]
    return [
        *java,
        "-XX:TieredStopAtLevel=1",
        "-cp",
        os.pathsep.join(map(str, class_path)),
        "app.CoreSmoke",
        *fits,
    ]


class PlatformTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        _, *cls.expected = run(*command(["java"], FITS)).stdout.splitlines()
        assert len(set(cls.expected)) == len(FITS)
        folder = OUTSIDE / "cpu-only/emberwood/core/native/Linux-amd64"
        folder.mkdir(parents=True)
        shutil.copy(ROOT / "target/cpu-only/release/libemberwood_jni.so", folder)
        cls.cpu_only = [OUTSIDE / "cpu-only"]

    def test_aarch64_gives_the_same_models_and_scores(self):
        self.assertEqual(run(*command(AARCH64_JAVA, FITS)).stdout.splitlines(), ["aarch64", *self.expected])

    def test_a_cpu_only_build_gives_them_too(self):
        self.assertEqual(run(*command(["java"], FITS, self.cpu_only)).stdout.splitlines()[1:], self.expected)

    def test_a_cpu_only_build_refuses_cuda_and_says_why(self):
        result = subprocess.run(
            command(["java"], ["device=cuda"], self.cpu_only), capture_output=True, text=True
        )
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "DeviceException: .*built without its CUDA kernels")
