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

  final private[spark] def inputColumns(schema: StructType): InputColumns =
    new InputColumns(schema, Some($(featuresEncoding)).filter(_.nonEmpty).map(Encoding.named))

  /** None where the features are in `featuresCol`. */
  final private[spark] def plainFeatureNames: Option[Seq[String]] =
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
