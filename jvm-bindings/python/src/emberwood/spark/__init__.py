"""Gradient-boosted trees as PySpark ML stages.

>>> spark = SparkSession.builder.config("spark.jars", jar_path()).getOrCreate()
>>> model = EmberwoodClassifier(labelCol="churned").fit(train)
>>> model.transform(test).select("probability", "prediction").show()

`emberwood.spark.plot` draws models and memory plans.
"""

from ._errors import (
    DataException,
    DeviceException,
    DiskException,
    EmberwoodException,
    InternalException,
    MissingJarException,
    ModelException,
    NativeLibraryException,
    OutOfMemoryException,
    ParameterException,
    PeerException,
)
from ._estimators import EmberwoodClassifier, EmberwoodEstimator, EmberwoodRanker, EmberwoodRegressor
from ._jar import jar_path
from ._models import (
    EmberwoodClassificationModel,
    EmberwoodModel,
    EmberwoodRankerModel,
    EmberwoodRegressionModel,
)
from ._prepared import PreparedDataset
from ._results import MemoryPlan, Node, Series, Split, Text, Tree

__all__ = [
    "DataException",
    "DeviceException",
    "DiskException",
    "EmberwoodClassificationModel",
    "EmberwoodClassifier",
    "EmberwoodEstimator",
    "EmberwoodException",
    "EmberwoodModel",
    "EmberwoodRanker",
    "EmberwoodRankerModel",
    "EmberwoodRegressionModel",
    "EmberwoodRegressor",
    "InternalException",
    "MemoryPlan",
    "MissingJarException",
    "ModelException",
    "NativeLibraryException",
    "Node",
    "OutOfMemoryException",
    "ParameterException",
    "PeerException",
    "PreparedDataset",
    "Series",
    "Split",
    "Text",
    "Tree",
    "jar_path",
]

# PySpark takes a stage's module for its JVM package, and tracebacks name an exception by its module.
for _name in __all__:
    if _name.startswith("Emberwood") or _name.endswith("Exception"):
        globals()[_name].__module__ = __name__
