"""The same tests run in a classic session or, with --connect, as the client of a server on loopback."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pyspark
import pytest
from emberwood.spark import EmberwoodClassifier, jar_path
from pyspark.sql import SparkSession

os.environ.update(
    SPARK_HOME=str(Path(pyspark.__file__).parent),
    SPARK_LOCAL_IP="127.0.0.1",
    PYSPARK_PYTHON=sys.executable,
    CUDA_VISIBLE_DEVICES="-1",
    MPLBACKEND="agg",
)
SETTINGS = {
    "spark.master": "local[2]",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
}


def pytest_addoption(parser):
    parser.addoption("--connect", action="store_true", help="run against a Spark Connect server")


def pytest_collection_modifyitems(config, items):
    other = "classic" if config.getoption("--connect") else "connect"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


@contextlib.contextmanager
def connect_server(folder, *options):
    """Gives the server's address once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = SETTINGS | {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
    }
    command = [
        f"{os.environ['SPARK_HOME']}/bin/spark-submit",
        *(f"--conf={name}={value}" for name, value in settings.items()),
        *options,
        "--class=org.apache.spark.sql.connect.service.SparkConnectServer",
        "spark-internal",
    ]
    log = folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + 300
            while not is_listening(port):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"sc://127.0.0.1:{port}"
        finally:
            server.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    with contextlib.ExitStack() as stack:
        if request.config.getoption("--connect"):
            builder = SparkSession.builder.remote(
                stack.enter_context(connect_server(folder, "--jars", jar_path()))
            )
        else:
            own = {"spark.jars": jar_path(), "spark.sql.warehouse.dir": str(folder)}
            builder = SparkSession.builder.config(map=SETTINGS | own)
        session = builder.getOrCreate()
        stack.callback(session.stop)
        yield session


@pytest.fixture(scope="session")
def rows(spark):
    """The label follows `x` and `plan`. `noise` tells nothing, and is often missing."""
    table = spark.range(600, numPartitions=2).selectExpr(
        "pmod(hash(id, 1), 1000) / 100 as x",
        "if(id % 5 = 0, null, pmod(hash(id, 2), 50)) as noise",
        "array('free', 'team', 'pro')[int(pmod(hash(id, 3), 3))] as plan",
        "pmod(hash(id, 4), 200) / 100 as luck",
    )
    return table.selectExpr(
        "x", "noise", "plan", "double(x + luck + if(plan = 'pro', 3, 0) > 7) as label"
    ).cache()


@pytest.fixture(scope="session")
def model(rows):
    """Tests must leave it as it is."""
    marked = rows.selectExpr("*", "pmod(hash(x, noise), 4) = 0 as held")
    return EmberwoodClassifier(
        numRounds=30,
        maxDepth=3,
        evalMetric=["auc", "logloss"],
        earlyStoppingRounds=5,
        validationIndicatorCol="held",
    ).fit(marked)
