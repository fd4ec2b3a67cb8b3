"""The exceptions of `emberwood.core`, under the same names, and how the JVM's become these."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.errors import PySparkException


class EmberwoodException(Exception):
    """The base of Emberwood's errors. The first line of a message names the cause."""

    jvmStackTrace: str | None = None
    """Where the JVM threw it."""


class ParameterException(EmberwoodException, ValueError):
    """A parameter's name is unknown, or its value is not allowed."""


class DataException(EmberwoodException, ValueError):
    """A column or a value cannot be used, there are no rows, or a saved data set is damaged."""


class DeviceException(EmberwoodException):
    """`device="cuda"` found no suitable GPU, or the GPU failed."""


class DiskException(EmberwoodException, OSError):
    """A spill file, checkpoint or saved data set could not be written or read."""


class PeerException(EmberwoodException):
    """Workers were lost, or could not reach each other, several times in a row."""


class ModelException(EmberwoodException):
    """A saved model is damaged or of another kind, or an export or import would not score alike."""


class NativeLibraryException(EmberwoodException):
    """The JVM could not load the native library."""


class InternalException(EmberwoodException):
    """A bug in Emberwood."""


class MissingJarException(EmberwoodException):
    """Spark was started without Emberwood's jar."""


class OutOfMemoryException(EmberwoodException, MemoryError):
    """Host or GPU memory ran out on a worker. Over Spark Connect the figures are in the message alone."""

    worker: str | None = None
    device: str | None = None
    phase: str | None = None
    purpose: str | None = None
    freeBytes: int | None = None
    requestedBytes: int | None = None
    totalBytes: int | None = None


_BY_JVM_CLASS = {f"emberwood.core.{kind.__name__}": kind for kind in EmberwoodException.__subclasses__()}
_REMOTE_ERROR = re.compile(
    r"\((?P<name>emberwood\.core\.\w+)\) (?P<message>.*?)(\n\nJVM stacktrace:.*)?", re.S
)
_REMOTE_MISSING_JAR = re.compile(r"Unsupported (ML operator, found|read for) emberwood\.spark\.")


@contextmanager
def translated() -> Iterator[None]:
    """Raises Emberwood's errors without the pages of Java frames around them. Others pass as they are."""
    try:
        yield
    except Exception as error:
        own = _from_connect(error) if isinstance(error, PySparkException) else _from_py4j(error)
        if own is None:
            raise
        raise own from (error if isinstance(own, InternalException) else None)


def _from_py4j(error: Exception) -> EmberwoodException | None:
    # A Spark Connect client may have no py4j to import the class from.
    thrown: Any = getattr(error, "java_exception", None)
    kind = thrown and _BY_JVM_CLASS.get(thrown.getClass().getName())
    if not kind:
        return None
    own: EmberwoodException = kind(thrown.getMessage())
    own.jvmStackTrace = str(error)
    if isinstance(own, OutOfMemoryException):
        for field in OutOfMemoryException.__annotations__:
            setattr(own, field, getattr(thrown, f"get{field[0].upper()}{field[1:]}")())
    return own


def _from_connect(error: PySparkException) -> EmberwoodException | None:
    text = str(error)
    if _REMOTE_MISSING_JAR.search(text):
        return MissingJarException(
            "the Spark Connect server has no Emberwood jar. Start it with\n"
            '  --jars "$(python -m emberwood.spark)"'
        )
    match = _REMOTE_ERROR.fullmatch(text)
    if not match or match["name"] not in _BY_JVM_CLASS:
        return None
    own = _BY_JVM_CLASS[match["name"]](match["message"])
    own.jvmStackTrace = text
    return own
