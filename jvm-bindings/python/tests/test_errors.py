import subprocess
import sys
import traceback

import pytest
from emberwood.spark import DataException, EmberwoodClassifier, OutOfMemoryException, ParameterException
from pyspark.errors import AnalysisException
from pyspark.sql.utils import is_remote


def test_the_message_comes_first_and_without_java_frames(rows):
    with pytest.raises(DataException) as caught:
        EmberwoodClassifier(featuresCols=["x", "height"]).fit(rows)
    shown = "".join(traceback.format_exception(caught.value))
    assert "height" in str(caught.value).splitlines()[0]
    assert f"\nemberwood.spark.DataException: {caught.value}" in shown and "\tat " not in shown
    assert "emberwood.core.DataException" in caught.value.jvmStackTrace


def test_transform_names_a_feature_that_arrives_as_text(model, rows):
    with pytest.raises(DataException, match="'noise'"):
        model.transform(rows.selectExpr("x", "string(noise)", "plan"))


def test_a_bad_value_is_refused_by_the_fit_at_the_latest(rows):
    with pytest.raises(ParameterException, match="maxBin"):
        EmberwoodClassifier(maxBin=1).fit(rows)


def test_out_of_memory_has_its_figures(spark):
    rows = spark.range(200000).selectExpr("id as x", "id % 2 as label")
    with pytest.raises(OutOfMemoryException, match="out of memory on host") as caught:
        EmberwoodClassifier(memoryBudget="4m").fit(rows)
    if not is_remote():
        assert (caught.value.device, caught.value.totalBytes) == ("host", 4 * 2**20)
        assert caught.value.requestedBytes > caught.value.freeBytes


def test_sparks_own_errors_pass_through(spark, tmp_path):
    with pytest.raises(AnalysisException, match="PATH_NOT_FOUND"):
        EmberwoodClassifier().fit(spark.read.parquet(str(tmp_path / "absent")))


@pytest.mark.classic
def test_no_session_and_no_jar_give_the_line_to_add(tmp_path):
    program = """
from pyspark import SparkContext
from emberwood.spark import *

for start in (lambda: None, SparkContext):
    start()
    for use in (EmberwoodRanker, lambda: EmberwoodRankerModel.load("absent")):
        try:
            use()
        except EmberwoodException as error:
            print(type(error).__name__, '.config("spark.jars", emberwood.spark.jar_path())' in str(error))
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert output.splitlines() == ["EmberwoodException True"] * 2 + ["MissingJarException True"] * 2
