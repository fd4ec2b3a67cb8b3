package emberwood.spark

import org.apache.spark.ml.linalg.Vector
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{MLReadable, MLReader}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{DataFrame, Dataset}

/** The result of an [[EmberwoodRegressor]]. */
final class EmberwoodRegressionModel private[spark] (
    override val uid: String,
    private[spark] val booster: Booster
) extends RegressionModelBase[EmberwoodRegressionModel] {

  /** For Spark's reader of parameters. */
  private[spark] def this(uid: String) = this(uid, null)

  override def numFeatures: Int = booster.header.featureNames.size

  /** Scores a vector or an array, whatever the model was trained from. */
  override def setFeaturesCol(name: String): EmberwoodRegressionModel =
    clear(featuresCols).set(featuresCol, name)

  override def transformSchema(schema: StructType): StructType = scoredSchema(schema)

  override def transform(dataset: Dataset[_]): DataFrame = scored(dataset)

  override def predict(features: Vector): Double = booster.score(features).response(0, 0)

  override def copy(extra: ParamMap): EmberwoodRegressionModel =
    copyValues(new EmberwoodRegressionModel(uid, booster), extra).setParent(parent)

  override private[spark] def withBooster(other: Booster): EmberwoodRegressionModel =
    copyValues(new EmberwoodRegressionModel(uid, other))

  override private[spark] def outputs: Outputs = new RegressionOutputs($(predictionCol))
}

object EmberwoodRegressionModel extends MLReadable[EmberwoodRegressionModel] {
  override def read: MLReader[EmberwoodRegressionModel] = new ModelReader[EmberwoodRegressionModel]

  override def load(path: String): EmberwoodRegressionModel = super.load(path)
}
