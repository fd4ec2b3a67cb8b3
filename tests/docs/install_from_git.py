"""pip clones the last commit and builds everything in it, so only `make test-full` runs this."""

from programs import ROOT, assert_readme_runs_after_installing


def test_the_readmes_python_after_installing_from_a_git_url(tmp_path):
    url = f"git+{ROOT.as_uri()}#subdirectory=jvm-bindings/python"
    assert_readme_runs_after_installing([url, "pyspark==4.3.0"], tmp_path)
