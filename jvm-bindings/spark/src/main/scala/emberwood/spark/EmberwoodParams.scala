package emberwood.spark

import emberwood.core.{Encoding, ParameterException, Parameters}
import org.apache.spark.ml.param.shared.{HasFeaturesCol, HasLabelCol, HasWeightCol}
import org.apache.spark.ml.param.{BooleanParam, DoubleArrayArrayParam, Param, StringArrayParam}
import org.apache.spark.sql.types.StructType

import scala.jdk.CollectionConverters._

/** What estimators and their models have in common. */
private[spark] trait EmberwoodParams
    extends BoosterParams
    with HasFeaturesCol
    with HasLabelCol
    with HasWeightCol {

  /** Plain columns to use as features, in place of `featuresCol`. */
  final val featuresCols: StringArrayParam =
    new StringArrayParam(this, "featuresCols", "Plain columns to use as features, in place of featuresCol.")

  final def getFeaturesCols: Array[String] = $(featuresCols)

  /** What the bits in byte, short and binary feature columns mean. Empty if they are plain integers. */
  final val featuresEncoding: Param[String] = new Param[String](
    this,
    "featuresEncoding",
    "What the bits in byte, short and binary feature columns mean: " + Encoding.values.mkString(", ")
  )
  setDefault(featuresEncoding, "")

  final def getFeaturesEncoding: String = $(featuresEncoding)

  /** Whether the features are bin codes, so that nothing is sketched. */
  final val quantised: BooleanParam =
    new BooleanParam(this, "quantised", "Whether the features are bin codes, so that nothing is sketched.")
  setDefault(quantised, false)

  final def getQuantised: Boolean = $(quantised)

  /** For each quantised feature, the ascending values at which its code rises by one. */
  final val cuts: DoubleArrayArrayParam = new DoubleArrayArrayParam(
    this,
    "cuts",
    "For each quantised feature, the ascending values at which its code rises by one."
  )

  final def getCuts: Array[Array[Double]] = $(cuts)

  /** A folder where a fit keeps its trees, so that it can resume after a lost driver. Empty for none. */
  final val checkpointPath: Param[String] = new Param[String](
    this,
    "checkpointPath",
    "A folder where a fit keeps its trees, so that it can resume after a lost driver."
  )
  setDefault(checkpointPath, "")

  final def getCheckpointPath: String = $(checkpointPath)

  /** Margins that the trees add to: a number, or an array or a vector with one for each output. */
  final val baseMarginCol: Param[String] =
    optionalColumn("baseMarginCol", "Margins that the trees add to, in training and in scoring.")

  final def getBaseMarginCol: String = $(baseMarginCol)

  /** An output column with the leaf that a row ends in in each tree. */
  final val leafPredictionCol: Param[String] =
    optionalColumn("leafPredictionCol", "An output column with the leaf that a row ends in in each tree.")

  final def getLeafPredictionCol: String = $(leafPredictionCol)

  /** An output column with, for each output, the SHAP value of each feature and then the bias. */
  final val contribPredictionCol: Param[String] =
    optionalColumn(
      "contribPredictionCol",
      "An output column with each feature's SHAP value and then the bias."
    )

  final def getContribPredictionCol: String = $(contribPredictionCol)

  /** It is empty, for no column, by default. */
  final private[spark] def optionalColumn(name: String, doc: String): Param[String] = {
    val param = new Param[String](this, name, doc)
    setDefault(param, "")
    param
  }

  final private[spark] def named(column: Param[String]): Option[String] = get(column).filter(_.nonEmpty)

  /** In the order of a model's features, if there is one. */
  final private[spark] def featureInputs(columns: InputColumns, model: Option[Booster]): Seq[Input] = {
    val matched = model.map(booster => new FeatureMatch(booster.header))
    val implied = matched.filter(_.hasNames && namesNoFeatures(columns)).map(_.names)
    plainFeatureNames.orElse(implied) match {
      case Some(names) => matched.fold(names.map(columns.plain))(_.plain(names, columns))
      case None =>
        val listed = columns.listed($(featuresCol))
        Seq(matched.fold(listed)(_.listed(listed)))
    }
  }

  /** Whether neither parameter is set, and the default of `featuresCol` is not a column either. */
  final private[spark] def namesNoFeatures(columns: InputColumns): Boolean =
    !isSet(featuresCol) && !isSet(featuresCols) && !columns.has($(featuresCol))

  final private[spark] def inputColumns(schema: StructType): InputColumns =
    new InputColumns(schema, Some($(featuresEncoding)).filter(_.nonEmpty).map(Encoding.named))

  /** None where the features are in `featuresCol`. */
  private def plainFeatureNames: Option[Seq[String]] =
    get(featuresCols).map(_.toSeq).map { names =>
      if (isSet(featuresCol))
        throw new ParameterException("both featuresCol and featuresCols are set; set only one")
      if (names.isEmpty) throw new ParameterException("featuresCols is empty; name at least one column")
      names.diff(names.distinct).foreach { name =>
        throw new ParameterException(s"featuresCols names column '$name' twice; keep one")
      }
      names
    }

  /** Leaves defaults to the native library, and checks the rest there before any job starts. */
  final private[spark] def nativeValues(chosen: Seq[Param[_]]): Map[String, String] = {
    val values = chosen.flatMap(param => get(param).map(value => param.name -> value.toString)).toMap
    Parameters.check(values.asJava)
    values
  }

  final private[spark] def checkAndSet[T](param: Param[T], value: T): this.type = {
    Parameters.check(Map(param.name -> value).asJava)
    set(param, value)
  }
}

/** Setters that estimators and models both have. */
private[spark] trait ColumnSetters[Self] extends EmberwoodParams { this: Self =>
  def setFeaturesEncoding(name: String): Self = set(featuresEncoding, name)

  def setBaseMarginCol(name: String): Self = set(baseMarginCol, name)

  def setLeafPredictionCol(name: String): Self = set(leafPredictionCol, name)

  def setContribPredictionCol(name: String): Self = set(contribPredictionCol, name)
}
