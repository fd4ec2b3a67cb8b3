"""Runs `mvn install` into a repository of its own, and builds a user's project against that."""

import atexit
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = "0.1.0"
OLDEST_SPARK = {"2.12": "3.5.10", "2.13": "4.0.5"}

OUTSIDE = Path(tempfile.mkdtemp(prefix="emberwood-packaging-"))
atexit.register(shutil.rmtree, OUTSIDE)


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=1800, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout[-5000:]}\n{result.stderr[-20000:]}"
    return result


def maven(folder, repository, *arguments):
    run("mvn", "--batch-mode", "--quiet", f"-Dmaven.repo.local={repository}", *arguments, cwd=folder)


@functools.cache
def repository():
    """It shares the user's downloads, but not an Emberwood that they have installed."""
    folder = OUTSIDE / "repository"
    folder.mkdir()
    for group in (Path.home() / ".m2/repository").glob("*"):
        if group.name != "emberwood":
            (folder / group.name).symlink_to(group)
    maven(ROOT, folder, "install", "-Dmaven.test.skip=true", "-DskipTests")
    return folder


def artifact(name, ending=".jar"):
    return repository() / "emberwood" / name / VERSION / f"{name}-{VERSION}{ending}"


@functools.cache
def app(scala):
    """The project's jar, and the jars that Maven says it needs beside Spark."""
    folder = shutil.copytree(Path(__file__).parent / "app", OUTSIDE / f"app-{scala}")
    maven(folder, repository(), "package", f"-Dscala.line={scala}", f"-Dspark.version={OLDEST_SPARK[scala]}")
    return folder / "target/app-1.jar", sorted((folder / "target/dependency").iterdir())
