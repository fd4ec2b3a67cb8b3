import subprocess
import sys

import pyspark
import pytest
from conftest import connect_server
from emberwood.spark import EmberwoodClassifier

pytestmark = pytest.mark.connect


def test_the_client_has_no_jvm(model):
    assert model.numTrees > 0 and pyspark.SparkContext._gateway is None


@pytest.mark.skipif(pyspark.__version__.startswith("4.0."), reason="Spark 4.0 keeps every model in memory")
def test_a_model_that_the_server_moved_to_disk_comes_back(spark, model, rows):
    before = model.transform(rows).collect()
    assert spark.client._delete_ml_cache([model._java_obj.ref_id], evict_only=True)
    assert model.transform(rows).collect() == before


def test_what_needs_the_jvm_says_what_to_do_instead(rows):
    with pytest.raises(NotImplementedError, match="validationIndicatorCol"):
        EmberwoodClassifier().fit(rows, validation=rows)


def test_a_server_without_the_jar_gives_the_option_to_add(tmp_path):
    program = """
import sys
from pyspark.sql import SparkSession
from emberwood.spark import *

spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
rows = spark.range(100).selectExpr("id as x", "id as label")
try:
    EmberwoodRegressor().fit(rows)
except MissingJarException as error:
    print(error)
"""
    with connect_server(tmp_path) as address:
        assert "--jars" in subprocess.check_output([sys.executable, "-c", program, address], text=True)
