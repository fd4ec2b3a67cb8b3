package emberwood.spark

import emberwood.core.Task
import org.apache.spark.ml.linalg.Vector
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{Identifiable, MLReadable, MLReader}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{DataFrame, Dataset}

/** The result of an [[EmberwoodRanker]]. Within a query, a higher prediction ranks first. */
final class EmberwoodRankerModel private[spark] (
    override val uid: String,
    private[spark] val trained: Booster
) extends RankerModelBase[EmberwoodRankerModel] {

  /** For Spark's reader of parameters. */
  private[spark] def this(uid: String) = this(uid, null)

  /** For the service loader, through which Spark Connect finds the class. */
  private[spark] def this() = this("")

  override def numFeatures: Int = trained.header.featureNames.size

  /** Scores a vector or an array, whatever the model was trained from. */
  override def setFeaturesCol(name: String): EmberwoodRankerModel =
    clear(featuresCols).set(featuresCol, name)

  override def transformSchema(schema: StructType): StructType = scoredSchema(schema)

  override def transform(dataset: Dataset[_]): DataFrame = scored(dataset)

  override def predict(features: Vector): Double = score(features).response(0, 0)

  override def copy(extra: ParamMap): EmberwoodRankerModel =
    copyValues(new EmberwoodRankerModel(uid, trained), extra).setParent(parent)

  override private[spark] def withBooster(other: Booster): EmberwoodRankerModel =
    copyValues(new EmberwoodRankerModel(uid, other))

  override private[spark] def outputs: Outputs =
    new RegressionOutputs($(predictionCol), trained.header.outputs)
}

object EmberwoodRankerModel extends MLReadable[EmberwoodRankerModel] {
  override def read: MLReader[EmberwoodRankerModel] = new ModelReader[EmberwoodRankerModel]

  override def load(path: String): EmberwoodRankerModel = super.load(path)

  /** Reads an XGBoost or LightGBM model from a Hadoop path. */
  def importFrom(path: String): EmberwoodRankerModel = importFrom(path, Map.empty)

  def importFrom(path: String, options: Map[String, Any]): EmberwoodRankerModel =
    Exchange.read(path, options, Task.RANKING)(
      new EmberwoodRankerModel(Identifiable.randomUID("emberwoodRanker"), _)
    )
}
