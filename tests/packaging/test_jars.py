"""What is in the installed jars."""

import os
import re
import unittest
from zipfile import ZipFile

from installed import OLDEST_SPARK, OUTSIDE, app, artifact, run

CORE, SPARK_3, SPARK_4 = JARS = ["emberwood-core", "emberwood-spark_2.12", "emberwood-spark_2.13"]
GLIBC_FLOOR = (2, 28)
# Every Linux with glibc has these.
SYSTEM_LIBRARIES = r"lib(c|m|dl|rt|util|pthread|gcc_s)\.so\.\d|ld-linux-.*"


def entries(name, ending=".jar"):
    with ZipFile(artifact(name, ending)) as jar:
        return {entry: jar.read(entry) for entry in jar.namelist() if not entry.endswith("/")}


def libraries(name):
    return {entry: content for entry, content in entries(name).items() if entry.endswith(".so")}


class JarTest(unittest.TestCase):
    def test_each_is_under_15_mb(self):
        for name in JARS:
            self.assertLess(artifact(name).stat().st_size, 15_000_000, name)

    def test_they_hold_no_other_projects_classes(self):
        own = ("emberwood/", "org/apache/spark/sql/emberwood/", "org/apache/spark/ml/emberwood/", "META-INF/")
        for name in JARS:
            self.assertEqual([entry for entry in entries(name) if not entry.startswith(own)], [], name)

    def test_they_bring_no_dependency(self):
        for scala in OLDEST_SPARK:
            self.assertEqual([jar.name for jar in app(scala)[1]], [artifact(f"emberwood-spark_{scala}").name])

    def test_the_oldest_java_of_each_spark_can_load_them(self):
        for name, java in [(CORE, 8), (SPARK_3, 8), (SPARK_4, 17)]:
            classes = [content for entry, content in entries(name).items() if entry.endswith(".class")]
            self.assertEqual(max(int.from_bytes(content[6:8], "big") for content in classes), 44 + java, name)

    def test_they_come_with_sources_and_api_docs(self):
        self.assertIn("emberwood/core/Model.java", entries(CORE, "-sources.jar"))
        self.assertIn("emberwood/core/Model.html", entries(CORE, "-javadoc.jar"))
        for name in (SPARK_3, SPARK_4):
            sources = entries(name, "-sources.jar")
            self.assertIn("emberwood/spark/EmberwoodClassifier.scala", sources)
            self.assertIn("emberwood/spark/BoosterParams.scala", sources)
            self.assertIn("org/apache/spark/sql/emberwood/Line.scala", sources)
            page = entries(name, "-javadoc.jar")["emberwood/spark/EmberwoodClassifier.html"]
            self.assertIn(b"setLearningRate", page)


class LibraryTest(unittest.TestCase):
    def test_every_jar_has_the_same_libraries(self):
        platforms = {"Linux-amd64", *(["Linux-aarch64"] if os.environ.get("EMBERWOOD_AARCH64") else [])}
        self.assertEqual({entry.split("/")[-2] for entry in libraries(CORE)}, platforms)
        self.assertTrue(libraries(CORE) == libraries(SPARK_3) == libraries(SPARK_4))

    def test_they_need_only_glibc_2_28(self):
        for entry, content in libraries(CORE).items():
            library = OUTSIDE / "library.so"
            library.write_bytes(content)
            report = run("readelf", "--wide", "--dynamic", "--dyn-syms", "--version-info", library).stdout
            with self.subTest(entry):
                versions = re.findall(r"Name: GLIBC_(\S+)", report)
                self.assertLessEqual(max(tuple(map(int, text.split("."))) for text in versions), GLIBC_FLOOR)
                # A function that is too new for the glibc that it was linked with has no version at all.
                self.assertEqual(re.findall(r"GLOBAL +DEFAULT +UND ([^@\s]+)$", report, re.MULTILINE), [])
                needed = re.findall(r"NEEDED.*\[(.*)]", report)
                self.assertEqual([name for name in needed if not re.fullmatch(SYSTEM_LIBRARIES, name)], [])
