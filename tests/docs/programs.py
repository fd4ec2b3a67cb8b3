"""Runs code as a reader of the docs would, in a folder outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
AGARICUS = Path(os.environ.get("EMBERWOOD_DATA", ""), "agaricus").resolve()
SPARK_DEFAULTS = """
spark.master local[2]
spark.ui.enabled false
spark.sql.shuffle.partitions 2
spark.driver.extraJavaOptions -XX:TieredStopAtLevel=1
"""


def snippets(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.S | re.M)
    assert found, f"{page} has no {language}"
    return found


def skip_without_agaricus():
    if not AGARICUS.is_dir():
        pytest.skip("EMBERWOOD_DATA has no folder agaricus")


def furnish(folder):
    """Gives the folder the docs' data, and returns the environment for a small local Spark."""
    shutil.copytree(ROOT / "scala-examples/data", folder / "scala-examples/data")
    (folder / "spark-defaults.conf").write_text(SPARK_DEFAULTS)
    inherited = {name: value for name, value in os.environ.items() if name != "SPARK_HOME"}
    return inherited | {
        "SPARK_CONF_DIR": str(folder),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "AGARICUS": str(AGARICUS),
    }


def run(command, folder, environment, text=""):
    """Returns both of the program's outputs."""
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment,
        input=text,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=3600,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def spark_shell(cells, folder, environment):
    """The shell goes on after an error, so each cell ends by saying that it ran."""
    import pyspark
    from emberwood.spark import jar_path

    for number, cell in enumerate(cells):
        (folder / f"{number}.scala").write_text(f'{cell}\nprintln("cell " + {number} + " ran")\n')
    shell = Path(pyspark.__file__).parent / "bin/spark-shell"
    typed = "".join(f":paste {number}.scala\n" for number in range(len(cells)))
    output = run([shell, "--jars", jar_path()], folder, environment, typed)
    assert all(f"cell {number} ran" in output for number in range(len(cells))), output
    return output


def assert_readme_runs_after_installing(requirements, folder, python_path=""):
    environment = furnish(folder) | {
        "PYTHONPATH": python_path,
        "PYSPARK_PYTHON": str(folder / "venv/bin/python"),
    }
    run([sys.executable, "-m", "venv", "venv"], folder, environment)
    run(["venv/bin/python", "-m", "pip", "install", "--no-compile", *requirements], folder, environment)
    assert_scored(
        run(["venv/bin/python", "-c", "\n".join(snippets("README.md", "python"))], folder, environment)
    )


def assert_scored(output):
    """Most of the rows that `show` printed have the right prediction."""
    pairs = re.findall(r"^\| *([01]) *\| *([01])\.0 *\|", output, re.M)
    assert len(pairs) == 20 and sum(label == predicted for label, predicted in pairs) >= 12, output
