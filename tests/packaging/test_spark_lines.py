"""Submits one program to each Spark, with executors in JVMs of their own."""

import os
import unittest

from installed import OUTSIDE, ROOT, app, run

SCALA = {"3.5.10": "2.12", "4.0.5": "2.13", "4.3.0": "2.13"}
JAVA = {"3.5.10": {"JAVA_HOME": str(ROOT / ".tools/java-8")}}
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def submit(spark, master, steps):
    """Returns what the program printed, and Spark's log."""
    jar, dependencies = app(SCALA[spark])
    installed = ROOT / f".tools/pyspark-{spark}/pyspark"
    # A local cluster keeps its executors' files in Spark's home.
    home = OUTSIDE / f"home-{spark}"
    if not home.exists():
        home.mkdir()
        for name in ("bin", "jars"):
            (home / name).symlink_to(installed / name)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.plugins": "emberwood.spark.EmberwoodPlugin",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "3min",
        "spark.cores.max": "2",
        "spark.emberwood.gatherTimeout": "2min",
        "spark.driver.extraJavaOptions": QUICK_START,
        "spark.executor.extraJavaOptions": QUICK_START,
    }
    environment = {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": SCALA[spark],
    }
    result = run(
        home / "bin/spark-submit",
        *("--master", master, "--jars", ",".join(map(str, dependencies)), "--class", "app.SparkSmoke"),
        *(part for name, value in settings.items() for part in ("--conf", f"{name}={value}")),
        jar,
        *(part for step, origin in steps for part in (step, OUTSIDE / origin)),
        cwd=OUTSIDE,
        env={**os.environ, **environment, **JAVA.get(spark, {})},
    )
    return dict(line.split("=", 1) for line in result.stdout.splitlines() if "=" in line), result.stderr


class SparkLinesTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        versions = list(SCALA)
        cls.printed, cls.logs = {}, {}
        for index, spark in enumerate(versions):
            steps = [("train", spark), *(("load", earlier) for earlier in versions[:index])]
            cls.printed[spark], cls.logs[spark] = submit(spark, "local-cluster[2,1,1024]", steps)
        for index, spark in enumerate(versions[:-1]):
            steps = [("load", later) for later in versions[index + 1 :]]
            cls.printed[spark].update(submit(spark, "local[2]", steps)[0])

    def test_each_trains_on_two_executors_and_scores(self):
        for spark, printed in self.printed.items():
            with self.subTest(spark):
                self.assertTrue(f"Running Spark version {spark}" in self.logs[spark])
                self.assertTrue("the rows are on 2 workers" in self.logs[spark])
                self.assertEqual(printed["two workers"], printed["one worker"])
                self.assertGreater(float(printed["accuracy"]), 0.97)
                self.assertEqual(printed["stream"], printed["model"])

    def test_spark_3_5_ran_on_java_8(self):
        self.assertTrue("Java version 1.8." in self.logs["3.5.10"])

    def test_all_give_the_same_model_and_scores(self):
        for name in ("two workers", "model", "pipeline", "one row"):
            self.assertEqual(len({printed[name] for printed in self.printed.values()}), 1, name)

    def test_what_one_saved_scores_the_same_on_the_others(self):
        for reader, printed in self.printed.items():
            for writer in SCALA.keys() - {reader}:
                for name in ("model", "pipeline"):
                    self.assertEqual(printed[f"{name} from {writer}"], self.printed[writer][name], reader)
