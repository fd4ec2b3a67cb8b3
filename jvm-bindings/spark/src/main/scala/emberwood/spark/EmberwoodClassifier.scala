package emberwood.spark

import emberwood.core.Task
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{DefaultParamsReadable, Identifiable}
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
final class EmberwoodClassifier(override val uid: String) extends ClassifierBase[EmberwoodClassifier] {

  def this() = this(Identifiable.randomUID("emberwoodClassifier"))

  /** Spark's own `fit` would cast the label to a double. */
  override def fit(dataset: Dataset[_]): EmberwoodClassificationModel = train(dataset)

  /** Also records the metrics on `validation`, which needs the same columns. It stays on the cluster. */
  def fit(dataset: Dataset[_], validation: Dataset[_]): EmberwoodClassificationModel = model(
    trainBooster(dataset, Some(validation))
  )

  /** Trains on what `saveDataset` wrote. The model scores the feature columns that this estimator names. */
  def fitDataset(session: SparkSession, path: String): EmberwoodClassificationModel = model(
    trainBooster(session, path)
  )

  override protected def train(dataset: Dataset[_]): EmberwoodClassificationModel = model(
    trainBooster(dataset, None)
  )

  override def transformSchema(schema: StructType): StructType = fittedSchema(schema) { plan =>
    val prediction = ClassOutputs.prediction($(predictionCol), plan.inputs.labels.head.field.dataType)
    ClassOutputs.fields($(rawPredictionCol), $(probabilityCol), prediction, None)
  }

  /** The memory that a fit would take on a table of this size. It reads no data. */
  def memoryPlan(rows: Long, features: Int, classes: Int): String = {
    require(classes > 0, s"A classifier cannot have $classes classes")
    describeMemory(rows, features, classes)
  }

  override def copy(extra: ParamMap): EmberwoodClassifier = defaultCopy(extra)

  override private[spark] def task: Task = Task.CLASSIFICATION

  override private[spark] def labelInputs(columns: InputColumns): Seq[Input] = Seq(
    columns.classLabel($(labelCol))
  )

  override private[spark] def groupInput(columns: InputColumns): Option[Input] = None

  private def model(booster: Booster): EmberwoodClassificationModel = copyValues(
    new EmberwoodClassificationModel(uid, booster).setParent(this)
  )
}

object EmberwoodClassifier extends DefaultParamsReadable[EmberwoodClassifier] {
  override def load(path: String): EmberwoodClassifier = super.load(path)
}
