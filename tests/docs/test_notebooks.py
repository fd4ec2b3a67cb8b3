import os
import re
import sys
from pathlib import Path

import nbformat
import pytest
from emberwood.spark import jar_path
from nbclient import NotebookClient
from programs import ROOT, furnish, run, skip_without_agaricus

NOTEBOOKS = ROOT / "scala-examples/notebooks"


class WatchingClient(NotebookClient):
    """Keeps what a cell showed for a while and then replaced."""

    def process_message(self, msg, cell, cell_index):
        if msg["msg_type"] == "update_display_data":
            cell.metadata.setdefault("updates", []).append(msg["content"]["data"]["text/html"])
        return super().process_message(msg, cell, cell_index)


def execute(name, folder, *more_cells):
    """Returns the notebook's printed text, its number of plots, and its passing displays."""
    notebook = nbformat.read(NOTEBOOKS / name, as_version=4)
    notebook.cells += map(nbformat.v4.new_code_cell, more_cells)
    WatchingClient(notebook, timeout=1200, startup_timeout=600).execute(cwd=str(folder), env=furnish(folder))
    nbformat.write(notebook, folder / name)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return (
        "".join(output.get("text", "") for output in outputs),
        sum("image/png" in output.get("data", {}) for output in outputs),
        [update for cell in notebook.cells for update in cell.metadata.get("updates", [])],
    )


def test_every_notebook_has_a_test():
    assert {f"test_{path.stem.replace('-', '_')}" for path in NOTEBOOKS.glob("*.ipynb")} <= set(globals())


def test_flights(tmp_path):
    text, plots, updates = execute("flights.ipynb", tmp_path)
    assert float(re.search(r"Test AUC: (\S+)", text)[1]) > 0.78 and plots == 4
    assert any(re.search(r'<progress value="\d+" max="500">.*round \d+ of 500', update) for update in updates)
    assert updates[-1] == "" and "of 500" not in text


def test_tight_memory(tmp_path):
    text, plots, _ = execute("tight-memory.ipynb", tmp_path)
    assert "Same model: True" in text and "out of memory on host" in text and plots == 3


# Toree answers no heartbeat while it starts, which upsets the client's thread for them.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_agaricus(tmp_path, monkeypatch):
    """In Apache Toree, which runs Scala 2.12 and so Spark 3.5."""
    skip_without_agaricus()
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    jar = Path(jar_path()).with_name("emberwood-spark_2.12.jar")
    options = [f"--spark_home={ROOT}/.tools/pyspark-3.5.10/pyspark", f"--spark_opts=--jars {jar}"]
    run([sys.executable, "-m", "toree", "install", "--user", *options], tmp_path, os.environ)
    # Toree may send a cell's output after it has called the cell finished, so the kernel does the checking.
    checks = """
        assert(accuracy == 1.0)
        assert(model.treeText(0).startsWith("odor=none <"))
        assert(onCpu.toBytes.sameElements(model.toBytes))
    """
    execute("agaricus.ipynb", tmp_path, checks)
    assert (tmp_path / "models/agaricus/data/model.emberwood").exists()
