"""What ties an estimator or a model to its twin in the JVM."""

from __future__ import annotations

from typing import Any, TypeVar

from pyspark.ml.param import Param, Params
from pyspark.ml.util import JavaMLReadable, JavaMLReader, JavaMLWritable, JavaMLWriter
from pyspark.ml.wrapper import JavaParams
from pyspark.sql.utils import is_remote

from ._booster_params import DEFAULTS
from ._errors import translated
from ._jvm import jvm_class
from ._params import EmberwoodParams

S = TypeVar("S", bound="Stage")


class Stage(JavaParams, EmberwoodParams, JavaMLWritable, JavaMLReadable[Any]):
    @translated()
    def write(self) -> JavaMLWriter:
        writer = super().write()
        writer.save = translated()(writer.save)  # type: ignore[method-assign]
        return writer

    @classmethod
    def read(cls: type[S]) -> JavaMLReader[S]:
        if not is_remote():
            jvm_class(f"spark.{cls.__name__}")
        reader: JavaMLReader[S] = super().read()
        reader.load = translated()(reader.load)  # type: ignore[method-assign]
        return reader

    @classmethod
    def load(cls: type[S], path: str) -> S:
        """Reads what `save` wrote, in any language and on any supported Spark."""
        return cls.read().load(path)

    def clear(self, param: Param[Any]) -> None:
        # Over Spark Connect, PySpark's own does nothing at all.
        (Params if is_remote() else JavaParams).clear(self, param)

    def _set(self: S, **values: Any) -> S:
        """None clears a parameter. A value that the native library refuses changes nothing."""
        given = {name: value for name, value in values.items() if value is not None}
        before = dict(self._paramMap)
        try:
            super()._set(**given)
            native = {name: str(self.getOrDefault(name)) for name in given if name in DEFAULTS}
            if native and not is_remote():
                with translated():
                    jvm_class("core.Parameters").check(native)
        except Exception:
            self._paramMap = before
            raise
        for name in values.keys() - given.keys():
            self.clear(self.getParam(name))
        return self

    def _call_java(self, name: str, *args: Any) -> Any:
        with translated():
            if not is_remote():
                self._transfer_params_to_java()
            return super()._call_java(name, *args)

    def _transfer_params_to_java(self) -> None:
        """Leaves out the defaults, which the JVM has too, and which would cost two calls each."""
        for param, value in self._paramMap.items():
            self._twin.set(self._make_java_param_pair(param, value))

    @property
    def _twin(self) -> Any:
        return self._java_obj
