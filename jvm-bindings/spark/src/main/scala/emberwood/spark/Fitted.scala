package emberwood.spark

import org.apache.spark.ml.param.ParamMap

/** Trained trees, and the parameters that their model gets beyond its estimator's own. */
final private[spark] case class Fitted(booster: Booster, settings: ParamMap)
