package emberwood.spark

import emberwood.core.ParameterException
import org.apache.spark.ml.param.{Param, ParamMap, Params}

/** An estimator's values for the parameters that decide what its bins hold. */
final private[spark] class Frozen(estimator: Params) {
  private val params = Frozen.paramsOf(estimator)
  private val chosen = params.flatMap(param => estimator.get(param).map(param.name -> _))

  /** As JSON, in which arrays and NaN equal themselves. Estimators with the same ones can share bins. */
  val values: Map[String, String] = {
    val replaced = chosen.collect { case (name @ ("featuresCols" | "labelCols"), _) => name.stripSuffix("s") }
    val inUse = params.filter(param => estimator.isDefined(param) && !replaced.contains(param.name))
    inUse.map(param => param.name -> param.jsonEncode(estimator.getOrDefault(param))).toMap
  }

  /** The values that `other` takes over. It must not have set different ones. */
  def imposedOn(other: Params): ParamMap = {
    for (param <- Frozen.paramsOf(other); own <- other.get(param).map(param.jsonEncode)) {
      if (!values.get(param.name).contains(own)) {
        val prepared = values.get(param.name).fold("without it")(value => s"with $value")
        throw new ParameterException(
          s"${param.name} is $own, but the data set was prepared $prepared; leave it unset, or prepare again"
        )
      }
    }
    ParamMap(chosen.collect {
      case (name, value) if other.hasParam(name) => other.getParam(name).w(value)
    }: _*)
  }
}

private object Frozen {
  private val Names = Seq(
    "featuresCol",
    "featuresCols",
    "featuresEncoding",
    "labelCol",
    "labelCols",
    "weightCol",
    "groupCol",
    "baseMarginCol",
    "validationIndicatorCol",
    "quantised",
    "cuts",
    "maxBin",
    "maxCategories",
    "missing"
  )

  private def paramsOf(estimator: Params): Seq[Param[Any]] =
    Names.filter(estimator.hasParam).map(estimator.getParam)
}
