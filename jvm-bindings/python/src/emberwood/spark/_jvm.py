"""The way to Emberwood's classes in the driver's JVM, which a Spark Connect client does not have."""

from typing import Any

from pyspark.ml.util import _jvm
from pyspark.sql.utils import is_remote

from ._errors import EmberwoodException, MissingJarException

_START = 'spark = SparkSession.builder.config("spark.jars", emberwood.spark.jar_path()).getOrCreate()'


def jvm_class(name: str) -> Any:
    """A class under the package `emberwood`, such as `core.Parameters`."""
    from py4j.java_gateway import JavaPackage

    try:
        view = _jvm()
    except AttributeError:
        raise EmberwoodException(f"Spark is not running. First start it with\n  {_START}") from None
    found = getattr(view, f"emberwood.{name}")
    if isinstance(found, JavaPackage):
        raise MissingJarException(
            f"Spark was started without Emberwood's jar. Restart Python, and start Spark with\n  {_START}\n"
            'or give spark-submit or pyspark the option --jars "$(python -m emberwood.spark)"'
        )
    return found


def require_classic(feature: str, instead: str) -> None:
    if is_remote():
        raise NotImplementedError(f"{feature} is not available over Spark Connect; {instead}")
