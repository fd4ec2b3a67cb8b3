package emberwood.spark

import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{DefaultParamsReadable, DefaultParamsWritable, Identifiable}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{Dataset, SparkSession}

/**
 * Gradient-boosted trees for two or more classes. Labels may be any whole numbers, booleans or strings.
 *
 * {{{
 * val model = new EmberwoodClassifier().setFeaturesCols("age", "income").setLabelCol("churned").fit(train)
 * model.transform(test).select("probability", "prediction")
 * }}}
 */
final class EmberwoodClassifier(override val uid: String)
    extends ClassifierBase[EmberwoodClassifier]
    with DefaultParamsWritable {

  def this() = this(Identifiable.randomUID("emberwoodClassifier"))

  /** Spark's own `fit` would cast the label to a double. */
  override def fit(dataset: Dataset[_]): EmberwoodClassificationModel = copyValues(
    train(dataset).setParent(this)
  )

  /** Trains on what `saveDataset` wrote. The model scores the feature columns that this estimator names. */
  def fitDataset(session: SparkSession, path: String): EmberwoodClassificationModel =
    copyValues(new EmberwoodClassificationModel(uid, trainBooster(session, path)).setParent(this))

  override protected def train(dataset: Dataset[_]): EmberwoodClassificationModel =
    new EmberwoodClassificationModel(uid, trainBooster(dataset))

  override def transformSchema(schema: StructType): StructType = {
    val prediction = ClassOutputs.prediction($(predictionCol), planFit(schema).label.field.dataType)
    Outputs.append(schema, ClassOutputs.fields($(rawPredictionCol), $(probabilityCol), prediction, None))
  }

  /** The memory that a fit would take on a table of this size. It reads no data. */
  def memoryPlan(rows: Long, features: Int, classes: Int): String = {
    require(classes > 0, s"A classifier cannot have $classes classes")
    describeMemory(rows, features, classes)
  }

  override def copy(extra: ParamMap): EmberwoodClassifier = defaultCopy(extra)

  override private[spark] def isClassifier: Boolean = true
}

object EmberwoodClassifier extends DefaultParamsReadable[EmberwoodClassifier] {
  override def load(path: String): EmberwoodClassifier = super.load(path)
}
