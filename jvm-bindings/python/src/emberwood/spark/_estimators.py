"""The estimators."""

from __future__ import annotations

import difflib
import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from pyspark.ml.classification import ProbabilisticClassifier
from pyspark.ml.param import Param, TypeConverters
from pyspark.ml.param.shared import HasValidationIndicatorCol
from pyspark.ml.regression import Regressor
from pyspark.ml.wrapper import JavaPredictor
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.utils import is_remote

from ._booster_params import ALIASES, DEFAULTS, DOCUMENTATION, BoosterSetters
from ._errors import ParameterException, translated
from ._jvm import jvm_class, require_classic
from ._models import (
    EmberwoodClassificationModel,
    EmberwoodModel,
    EmberwoodRankerModel,
    EmberwoodRegressionModel,
)
from ._params import declare
from ._prepared import PreparedDataset
from ._progress import notebook_progress
from ._results import MemoryPlan
from ._stage import Stage

if TYPE_CHECKING:
    from pyspark.ml._typing import ParamMap
    from typing_extensions import Self, Unpack

    from ._arguments import ClassifierArguments, RankerArguments, RegressorArguments

M = TypeVar("M", bound=EmberwoodModel)
E = TypeVar("E", bound=type)
_NO_DATA_SETS = "pass the DataFrame to fit"


class EmberwoodEstimator(Stage, JavaPredictor[M], BoosterSetters, HasValidationIndicatorCol):
    """What the three estimators have in common."""

    _model_class: type[M]

    def __init__(self, name: str, **params: Any) -> None:
        super().__init__()
        self._java_obj = f"emberwood.spark.{name}" if is_remote() else jvm_class(f"spark.{name}")(self.uid)
        self.setParams(**params)

    def setParams(self, **params: Any) -> Self:
        """Sets parameters by name, or by XGBoost's or LightGBM's alias. None clears one."""
        spellings: dict[str, str] = {}
        for spelling in params:
            name = self._resolve(spelling)
            if spellings.setdefault(name, spelling) != spelling:
                raise ParameterException(
                    f"'{spellings[name]}' and '{spelling}' are one parameter; set only one"
                )
        return self._set(**{name: params[spelling] for name, spelling in spellings.items()})

    def setFeaturesCols(self, value: Sequence[str]) -> Self:
        """Plain columns to use as features, in place of `featuresCol`."""
        return self._set(featuresCols=value)

    def setWeightCol(self, value: str) -> Self:
        return self._set(weightCol=value)

    def setValidationIndicatorCol(self, value: str) -> Self:
        """A boolean column that is true in the rows which only go into the metrics."""
        return self._set(validationIndicatorCol=value)

    def setCheckpointPath(self, value: str) -> Self:
        return self._set(checkpointPath=value)

    def setQuantised(self, value: bool) -> Self:
        return self._set(quantised=value)

    def setCuts(self, value: Sequence[Sequence[float]]) -> Self:
        return self._set(cuts=value)

    def setInitialModel(self, model: M) -> Self:
        """Adds `numRounds` rounds to this model, which stays as it is."""
        require_classic("setInitialModel", "fit all the rounds at once, which gives the same model")
        self._twin.setInitialModel(model._twin)
        return self

    @overload
    def fit(
        self,
        dataset: DataFrame | PreparedDataset,
        params: ParamMap | None = ...,
        *,
        validation: DataFrame | None = ...,
    ) -> M: ...

    @overload
    def fit(
        self,
        dataset: DataFrame | PreparedDataset,
        params: list[ParamMap] | tuple[ParamMap],
        *,
        validation: DataFrame | None = ...,
    ) -> list[M]: ...

    def fit(self, dataset: Any, params: Any = None, *, validation: DataFrame | None = None) -> M | list[M]:
        """Trains a model, or one for each of a list of parameter maps.

        Parameters
        ----------
        dataset
            The rows, or what `prepare` made of them.
        params
            Values that override this estimator's. The fits of a list share their bins.
        validation
            Rows with the same columns, on which metrics are recorded after each round.
        """
        if validation is None:
            return super().fit(dataset, params)  # type: ignore[no-any-return]
        require_classic("A validation DataFrame", "mark its rows with validationIndicatorCol")
        if isinstance(dataset, PreparedDataset):
            raise ParameterException("a prepared data set has its own validation rows; give them to prepare")
        if isinstance(params, (list, tuple)):
            return [self.fit(dataset, values, validation=validation) for values in params]
        return self._model_class._wrap(self.copy(params)._train("fit", dataset._jdf, validation._jdf))

    def fitMultiple(self, dataset: DataFrame, paramMaps: Sequence[ParamMap]) -> Iterator[tuple[int, M]]:
        """Trains a model for each map, and bins the rows once for all that bin them alike."""
        if is_remote() or isinstance(dataset, PreparedDataset):
            return super().fitMultiple(dataset, paramMaps)
        estimator = self.copy()
        # A copy converts and checks the values.
        maps = [self._transfer_param_map_to_java(self.copy(values)._paramMap) for values in paramMaps]
        return _SharedIterator(
            lambda: enumerate(
                list(map(self._model_class._wrap, estimator._train("fitAll", dataset._jdf, maps)))
            )
        )

    @translated()
    def prepare(self, dataset: DataFrame, validation: DataFrame | None = None) -> PreparedDataset:
        """Sketches and bins the rows once, for any number of calls to `fit`."""
        require_classic("prepare", _NO_DATA_SETS)
        frames = [frame._jdf for frame in (dataset, validation) if frame is not None]
        return PreparedDataset(self._to_java().prepare(*frames))

    @translated()
    def saveDataset(self, dataset: DataFrame, path: str, overwrite: bool = False) -> None:
        """Sketches and bins the rows once, and writes them to a Hadoop path for `fitDataset`."""
        require_classic("saveDataset", _NO_DATA_SETS)
        self._to_java().saveDataset(dataset._jdf, path, overwrite)

    def fitDataset(self, session: SparkSession, path: str) -> M:
        """Trains on what `saveDataset` wrote."""
        require_classic("fitDataset", _NO_DATA_SETS)
        return self._model_class._wrap(self._train("fitDataset", session._jsparkSession, path))

    def _create_model(self, java_model: Any) -> M:
        return self._model_class(java_model)

    @translated()
    def _fit(self, dataset: DataFrame | PreparedDataset) -> M:
        if isinstance(dataset, PreparedDataset):
            return self._model_class._wrap(self._train("fit", dataset._twin))
        if not is_remote():
            return self._model_class._wrap(self._train("fit", dataset._jdf))
        model = super()._fit(dataset)
        # The fit may have chosen them.
        return model._set(featuresCols=model._ask("featuresCols"))

    @translated()
    def _train(self, method: str, *arguments: Any) -> Any:
        with notebook_progress(self.uid):
            return getattr(self._to_java(), method)(*arguments)

    @translated()
    def _memory_plan(self, *sizes: int) -> MemoryPlan:
        require_classic("memoryPlan", "ask in a classic local session, since a plan reads no data")
        plan = self._to_java().memoryPlan(*sizes)
        return MemoryPlan(
            dict(plan.hostBytes()),
            dict(plan.gpuBytes()),
            plan.peakHostBytes(),
            plan.diskBytes(),
            plan.binResidence(),
            plan.toString(),
        )

    def _resolve(self, spelling: str) -> str:
        names = {param.name: param.name for param in self.params} | ALIASES
        if spelling not in names:
            nearest = difflib.get_close_matches(spelling, names, n=1)
            hint = f"; did you mean '{nearest[0]}'?" if nearest else ""
            raise ParameterException(f"{type(self).__name__} has no parameter '{spelling}'{hint}")
        return names[spelling]


def _documented(estimator: E) -> E:
    """Lists the parameters in a class's docstring, for `help` and notebooks."""
    columns = "".join(
        f"{name}\n    {param.doc}\n"
        for name, param in inspect.getmembers(estimator, lambda member: isinstance(member, Param))
        if name not in DEFAULTS
    )
    estimator.__doc__ = f"{inspect.getdoc(estimator)}\n\nParameters\n----------{DOCUMENTATION}{columns}"
    return estimator


class _SharedIterator(Generic[M]):
    """Trains at the first `next`. Spark's tuning calls that from several threads."""

    def __init__(self, train: Callable[[], Iterator[tuple[int, M]]]) -> None:
        self._train = train
        self._models: Iterator[tuple[int, M]] | None = None
        self._failure: Exception | None = None
        self._lock = threading.Lock()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[int, M]:
        with self._lock:
            if self._failure is not None:
                raise self._failure
            if self._models is None:
                try:
                    self._models = self._train()
                except Exception as failure:
                    self._failure = failure
                    raise
            return next(self._models)


@_documented
class EmberwoodClassifier(EmberwoodEstimator[EmberwoodClassificationModel], ProbabilisticClassifier):
    """Gradient-boosted trees for two or more classes. Labels may be whole numbers, booleans or strings.

    >>> model = EmberwoodClassifier(featuresCols=["age", "plan"], labelCol="churned", eta=0.1).fit(train)
    >>> model.transform(test).select("probability", "prediction")
    """

    _model_class = EmberwoodClassificationModel

    def __init__(self, **params: Unpack[ClassifierArguments]) -> None:
        super().__init__("EmberwoodClassifier", **params)

    def memoryPlan(self, rows: int, features: int, classes: int, validationRows: int = 0) -> MemoryPlan:
        """The memory that a fit would take on a table of this size. It reads no data."""
        return self._memory_plan(rows, features, classes, validationRows)


@_documented
class EmberwoodRegressor(EmberwoodEstimator[EmberwoodRegressionModel], Regressor[EmberwoodRegressionModel]):
    """Gradient-boosted trees for one numeric label, or several.

    >>> model = EmberwoodRegressor(featuresCols=["rooms", "area"], labelCol="price").fit(train)
    >>> model.transform(test).select("prediction")
    """

    _model_class = EmberwoodRegressionModel

    labelCols = declare(
        "labelCols",
        TypeConverters.toListString,
        "Several targets, or the two bounds of a survival time, in place of labelCol.",
    )

    def __init__(self, **params: Unpack[RegressorArguments]) -> None:
        super().__init__("EmberwoodRegressor", **params)

    def getLabelCols(self) -> list[str]:
        return self.getOrDefault(self.labelCols)

    def setLabelCols(self, value: Sequence[str]) -> Self:
        return self._set(labelCols=value)

    def memoryPlan(self, rows: int, features: int, validationRows: int = 0) -> MemoryPlan:
        """The memory that a fit would take on a table of this size. It reads no data."""
        return self._memory_plan(rows, features, validationRows)


@_documented
class EmberwoodRanker(EmberwoodEstimator[EmberwoodRankerModel]):
    """Gradient-boosted trees that order the rows of each query by their labels.

    >>> model = EmberwoodRanker(featuresCols=["bm25", "age"], groupCol="query", labelCol="grade").fit(train)
    >>> model.transform(test).orderBy("query", desc("prediction"))
    """

    _model_class = EmberwoodRankerModel

    groupCol = declare("groupCol", TypeConverters.toString, "Each row's query: a number or a string.")

    def __init__(self, **params: Unpack[RankerArguments]) -> None:
        super().__init__("EmberwoodRanker", **params)
        self._setDefault(groupCol="")

    def getGroupCol(self) -> str:
        return self.getOrDefault(self.groupCol)

    def setGroupCol(self, value: str) -> Self:
        return self._set(groupCol=value)

    def memoryPlan(self, rows: int, features: int, validationRows: int = 0) -> MemoryPlan:
        """The memory that a fit would take on a table of this size. It reads no data."""
        return self._memory_plan(rows, features, validationRows)
