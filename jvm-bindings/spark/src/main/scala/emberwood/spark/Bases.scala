package emberwood.spark

import org.apache.spark.ml.classification.{ProbabilisticClassificationModel, ProbabilisticClassifier}
import org.apache.spark.ml.linalg.Vector
import org.apache.spark.ml.regression.{RegressionModel, Regressor}
import org.apache.spark.ml.{PredictionModel, Predictor}

// Java sees a trait's setters as returning Object, and cannot chain them, unless a generic class mixes the trait in.

abstract private[spark] class ClassifierBase[Self]
    extends ProbabilisticClassifier[Vector, EmberwoodClassifier, EmberwoodClassificationModel]
    with EmberwoodEstimator[Self] { this: Self => }

abstract private[spark] class RegressorBase[Self]
    extends Regressor[Vector, EmberwoodRegressor, EmberwoodRegressionModel]
    with EmberwoodEstimator[Self] { this: Self => }

abstract private[spark] class ClassificationModelBase[Self]
    extends ProbabilisticClassificationModel[Vector, EmberwoodClassificationModel]
    with EmberwoodModel[Self] { this: Self => }

abstract private[spark] class RegressionModelBase[Self]
    extends RegressionModel[Vector, EmberwoodRegressionModel]
    with EmberwoodModel[Self] { this: Self => }

abstract private[spark] class RankerBase[Self]
    extends Predictor[Vector, EmberwoodRanker, EmberwoodRankerModel]
    with EmberwoodEstimator[Self] { this: Self => }

abstract private[spark] class RankerModelBase[Self]
    extends PredictionModel[Vector, EmberwoodRankerModel]
    with EmberwoodModel[Self] { this: Self => }
