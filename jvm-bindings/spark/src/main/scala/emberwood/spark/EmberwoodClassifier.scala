package emberwood.spark

import emberwood.core.{MemoryPlan, TableSize, Task}
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{DefaultParamsReadable, Identifiable}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{Dataset, SparkSession}

import scala.jdk.CollectionConverters._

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
    trainOn(dataset, Some(validation))
  )

  /** Gives the model that the prepared rows would. It takes their input columns and bins over. */
  def fit(prepared: PreparedDataset): EmberwoodClassificationModel = model(trainOn(prepared))

  /** Bins the rows once for all the maps that agree in their input columns and bins. */
  override def fit(dataset: Dataset[_], paramMaps: Seq[ParamMap]): Seq[EmberwoodClassificationModel] =
    trainEach(dataset, paramMaps).map { case (variant, fitted) => variant.model(fitted) }

  /** The same for Java. */
  def fitAll(
      dataset: Dataset[_],
      paramMaps: java.util.List[ParamMap]
  ): java.util.List[EmberwoodClassificationModel] =
    fit(dataset, paramMaps.asScala.toSeq).asJava

  /** Trains on what `saveDataset` wrote. The model scores the feature columns that this estimator names. */
  def fitDataset(session: SparkSession, path: String): EmberwoodClassificationModel = model(
    trainOn(session, path)
  )

  override protected def train(dataset: Dataset[_]): EmberwoodClassificationModel = model(
    trainOn(dataset, None)
  )

  override def transformSchema(schema: StructType): StructType = fittedSchema(schema) { plan =>
    val prediction = ClassOutputs.prediction($(predictionCol), plan.inputs.labels.head.field.dataType)
    ClassOutputs.fields($(rawPredictionCol), $(probabilityCol), prediction, None)
  }

  /** The memory that a fit would take on a table of this size. It reads no data. */
  def memoryPlan(rows: Long, features: Int, classes: Int): MemoryPlan = memoryPlan(rows, features, classes, 0)

  def memoryPlan(rows: Long, features: Int, classes: Int, validationRows: Long): MemoryPlan =
    planMemory(new TableSize(task, rows, features).classes(classes).validationRows(validationRows))

  override def copy(extra: ParamMap): EmberwoodClassifier = defaultCopy(extra)

  override private[spark] def task: Task = Task.CLASSIFICATION

  override private[spark] def labelInputs(columns: InputColumns): Seq[Input] = Seq(
    columns.classLabel($(labelCol))
  )

  override private[spark] def groupInput(columns: InputColumns): Option[Input] = None

  private def model(fitted: Fitted): EmberwoodClassificationModel =
    furnished(new EmberwoodClassificationModel(uid, fitted.booster).setParent(this), fitted)
}

object EmberwoodClassifier extends DefaultParamsReadable[EmberwoodClassifier] {
  override def load(path: String): EmberwoodClassifier = super.load(path)
}
