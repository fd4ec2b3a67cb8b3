"""The jars that come with the package."""

from pathlib import Path

import pyspark


def jar_path() -> str:
    """The bundled jar that suits the installed PySpark, for the setting `spark.jars`."""
    scala = "2.12" if pyspark.__version__.startswith("3.") else "2.13"
    return str(Path(__file__).with_name("jars") / f"emberwood-spark_{scala}.jar")
