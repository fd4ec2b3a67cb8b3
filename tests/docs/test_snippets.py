import re
import sys

from programs import (
    ROOT,
    assert_readme_runs_after_installing,
    assert_scored,
    furnish,
    run,
    snippets,
    spark_shell,
)


def test_the_readmes_python_in_a_new_environment_on_spark_3_5(tmp_path):
    wheel = max((ROOT / "dist").glob("emberwood-*.whl"), key=lambda path: path.stat().st_mtime)
    assert_readme_runs_after_installing(
        [wheel, "setuptools==84.2.1"], tmp_path, str(ROOT / ".tools/pyspark-3.5.10")
    )


def test_the_readmes_scala(tmp_path):
    assert_scored(spark_shell(snippets("README.md", "scala"), tmp_path, furnish(tmp_path)))


def test_getting_started_and_the_python_page(tmp_path):
    environment = furnish(tmp_path)
    program = "\n".join(snippets("docs/getting-started.md", "python") + snippets("docs/python.md", "python"))
    output = run([sys.executable, "-c", program], tmp_path, environment)
    assert float(re.search(r"AUC: (\S+)", output)[1]) > 0.85
    assert re.search(r"\[(Emberwood: reading|Round )", output), "the progress bar"
    assert (tmp_path / "shap.png").exists()
    # It loads the model that Python saved.
    assert "reg:squarederror" in spark_shell(
        snippets("docs/getting-started.md", "scala"), tmp_path, environment
    )
