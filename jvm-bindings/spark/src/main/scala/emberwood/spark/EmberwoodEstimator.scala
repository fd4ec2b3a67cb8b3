package emberwood.spark

import emberwood.core.{ParameterException, Parameters, Placement}
import org.apache.spark.ml.param.{DoubleParam, IntParam, LongParam, Param}
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.types.StructType

import scala.annotation.varargs
import scala.jdk.CollectionConverters._

/** What the estimators have in common. */
private[spark] trait EmberwoodEstimator[Self] extends EmberwoodParams with BoosterSetters[Self] {
  this: Self =>

  def setFeaturesCols(names: Array[String]): Self = set(featuresCols, names)

  @varargs def setFeaturesCols(first: String, others: String*): Self = setFeaturesCols(
    (first +: others).toArray
  )

  def setFeaturesEncoding(name: String): Self = set(featuresEncoding, name)

  def setWeightCol(name: String): Self = set(weightCol, name)

  /** Sets parameters by name or by alias, as in `Map("eta" -> 0.1, "max_depth" -> 8)`. */
  def setParams(values: Map[String, Any]): Self = {
    Parameters.check(values.asJava)
    for ((name, value) <- values) {
      val param = getParam(Parameters.resolve(name))
      val text = value.toString.trim
      val typed = (param: Param[_]) match {
        case _: IntParam => text.toIntOption
        case _: LongParam => text.toLongOption
        case _: DoubleParam => text.toDoubleOption
        case _ => Some(text)
      }
      set(
        param,
        typed.getOrElse(throw new ParameterException(s"parameter '$name' is '$text'; give it as a number"))
      )
    }
    this
  }

  override private[spark] def setChecked[T](param: Param[T], value: T): Self = checkAndSet(param, value)

  private[spark] def isClassifier: Boolean

  /** Checks the parameters and the columns, without running anything. */
  final private[spark] def planFit(schema: StructType): FitPlan = {
    val columns = inputColumns(schema)
    FitPlan(
      isClassifier,
      nativeValues(boosterParams),
      features = plainFeatureNames.fold(Seq(columns.listed($(featuresCol))))(_.map(columns.plain)),
      label = if (isClassifier) columns.classLabel($(labelCol)) else columns.number("label", $(labelCol)),
      weight = get(weightCol).filter(_.nonEmpty).map(columns.number("weight", _))
    )
  }

  /** `classes` is 0 for regression. */
  final private[spark] def describeMemory(rows: Long, features: Int, classes: Int): String = {
    val (parameters, isWeighted) = (nativeValues(boosterParams).asJava, get(weightCol).exists(_.nonEmpty))
    Parameters.memoryPlan(parameters, Placement.wholeMachine, rows, features, classes, isWeighted)
  }

  final private[spark] def trainBooster(dataset: Dataset[_]): Booster = {
    // An output column that exists already should fail now, rather than after the fit.
    transformSchema(dataset.schema)
    planFit(dataset.schema).run(dataset)
  }

  def transformSchema(schema: StructType): StructType
}
