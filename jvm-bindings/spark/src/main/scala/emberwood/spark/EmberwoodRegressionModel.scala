package emberwood.spark

import emberwood.core.Task
import org.apache.spark.ml.linalg.{Vector, Vectors}
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{Identifiable, MLReadable, MLReader}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{DataFrame, Dataset}

/** The result of an [[EmberwoodRegressor]]. */
final class EmberwoodRegressionModel private[spark] (
    override val uid: String,
    private[spark] val trained: Booster
) extends RegressionModelBase[EmberwoodRegressionModel] {

  /** For Spark's reader of parameters. */
  private[spark] def this(uid: String) = this(uid, null)

  /** For the service loader, through which Spark Connect finds the class. */
  private[spark] def this() = this("")

  override def numFeatures: Int = trained.header.featureNames.size

  /** Scores a vector or an array, whatever the model was trained from. */
  override def setFeaturesCol(name: String): EmberwoodRegressionModel =
    clear(featuresCols).set(featuresCol, name)

  override def transformSchema(schema: StructType): StructType = scoredSchema(schema)

  override def transform(dataset: Dataset[_]): DataFrame = scored(dataset)

  override def predict(features: Vector): Double = predictAll(features).toArray match {
    case Array(only) => only
    case several =>
      throw new UnsupportedOperationException(s"the model has ${several.length} outputs; use predictAll")
  }

  /** The prediction for each target or quantile. */
  def predictAll(features: Vector): Vector = {
    val scores = score(features)
    Vectors.dense(Array.tabulate(scores.outputs)(scores.response(0, _)))
  }

  override def copy(extra: ParamMap): EmberwoodRegressionModel =
    copyValues(new EmberwoodRegressionModel(uid, trained), extra).setParent(parent)

  override private[spark] def withBooster(other: Booster): EmberwoodRegressionModel =
    copyValues(new EmberwoodRegressionModel(uid, other))

  override private[spark] def outputs: Outputs =
    new RegressionOutputs($(predictionCol), trained.header.outputs)
}

object EmberwoodRegressionModel extends MLReadable[EmberwoodRegressionModel] {
  override def read: MLReader[EmberwoodRegressionModel] = new ModelReader[EmberwoodRegressionModel]

  override def load(path: String): EmberwoodRegressionModel = super.load(path)

  /** Reads an XGBoost or LightGBM model from a Hadoop path. */
  def importFrom(path: String): EmberwoodRegressionModel = importFrom(path, Map.empty)

  def importFrom(path: String, options: Map[String, Any]): EmberwoodRegressionModel =
    Exchange.read(path, options, Task.REGRESSION)(
      new EmberwoodRegressionModel(Identifiable.randomUID("emberwoodRegressor"), _)
    )
}
