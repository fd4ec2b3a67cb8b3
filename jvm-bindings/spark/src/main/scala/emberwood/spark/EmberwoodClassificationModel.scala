package emberwood.spark

import emberwood.core.{Scores, Task}
import org.apache.spark.ml.linalg.{Vector, Vectors}
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{Identifiable, MLReadable, MLReader}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{DataFrame, Dataset}

import scala.jdk.CollectionConverters._

/** The result of an [[EmberwoodClassifier]]. */
final class EmberwoodClassificationModel private[spark] (
    override val uid: String,
    private[spark] val trained: Booster
) extends ClassificationModelBase[EmberwoodClassificationModel] {

  /** For Spark's reader of parameters. */
  private[spark] def this(uid: String) = this(uid, null)

  /** For the service loader, through which Spark Connect finds the class. */
  private[spark] def this() = this("")

  /** The label for each slot of `probability`, in ascending order: doubles, booleans or strings. */
  def labels: IndexedSeq[Any] = trained.header.classes.asScala.toIndexedSeq

  /** The same for Java. */
  def labelList: java.util.List[AnyRef] = trained.header.classes

  override def numClasses: Int = trained.header.classes.size

  override def numFeatures: Int = trained.header.featureNames.size

  /** Scores a vector or an array, whatever the model was trained from. */
  override def setFeaturesCol(name: String): EmberwoodClassificationModel =
    clear(featuresCols).set(featuresCol, name)

  override def transformSchema(schema: StructType): StructType = scoredSchema(schema)

  override def transform(dataset: Dataset[_]): DataFrame = scored(dataset)

  /** The label where it is a number, and otherwise its position in [[labels]]. */
  override def predict(features: Vector): Double = {
    val index = classes.choose(score(features), 0)
    labels(index) match {
      case number: Double => number
      case _ => index.toDouble
    }
  }

  override def predictRaw(features: Vector): Vector = forEachClass(features)(classes.margin)

  override def predictProbability(features: Vector): Vector = forEachClass(features)(classes.probability)

  /** Only inherited methods would call this, and each is overridden to take probabilities from the engine. */
  override protected def raw2probabilityInPlace(rawPrediction: Vector): Vector =
    throw new UnsupportedOperationException("use predictProbability")

  override def copy(extra: ParamMap): EmberwoodClassificationModel =
    copyValues(new EmberwoodClassificationModel(uid, trained), extra).setParent(parent)

  override private[spark] def withBooster(other: Booster): EmberwoodClassificationModel =
    copyValues(new EmberwoodClassificationModel(uid, other))

  override private[spark] def outputs: Outputs = {
    val prediction = ClassOutputs.prediction($(predictionCol), classes.labelType)
    new ClassOutputs(
      ClassOutputs.fields($(rawPredictionCol), $(probabilityCol), prediction, Some(numClasses)),
      classes
    )
  }

  private def classes: Classes = new Classes(labels, get(thresholds))

  private def forEachClass(features: Vector)(read: (Scores, Int, Int) => Double): Vector = {
    val scores = score(features)
    Vectors.dense(Array.tabulate(numClasses)(read(scores, 0, _)))
  }
}

object EmberwoodClassificationModel extends MLReadable[EmberwoodClassificationModel] {
  override def read: MLReader[EmberwoodClassificationModel] = new ModelReader[EmberwoodClassificationModel]

  override def load(path: String): EmberwoodClassificationModel = super.load(path)

  /** Reads an XGBoost or LightGBM model from a Hadoop path. */
  def importFrom(path: String): EmberwoodClassificationModel = importFrom(path, Map.empty)

  def importFrom(path: String, options: Map[String, Any]): EmberwoodClassificationModel =
    Exchange.read(path, options, Task.CLASSIFICATION)(
      new EmberwoodClassificationModel(Identifiable.randomUID("emberwoodClassifier"), _)
    )
}
