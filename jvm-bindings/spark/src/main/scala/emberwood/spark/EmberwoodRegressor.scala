package emberwood.spark

import emberwood.core.{MemoryPlan, ParameterException, TableSize, Task}
import org.apache.spark.ml.param.{ParamMap, StringArrayParam}
import org.apache.spark.ml.util.{DefaultParamsReadable, Identifiable}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{Dataset, SparkSession}

import scala.annotation.varargs
import scala.jdk.CollectionConverters._

/**
 * Gradient-boosted trees for one numeric label, or several.
 *
 * {{{
 * val model = new EmberwoodRegressor().setFeaturesCols("rooms", "area").setLabelCol("price").fit(train)
 * model.transform(test).select("prediction")
 * }}}
 */
final class EmberwoodRegressor(override val uid: String) extends RegressorBase[EmberwoodRegressor] {

  def this() = this(Identifiable.randomUID("emberwoodRegressor"))

  /** Several targets, or the two bounds of a survival time, in place of `labelCol`. */
  val labelCols: StringArrayParam = new StringArrayParam(
    this,
    "labelCols",
    "Several targets, or the two bounds of a survival time, in place of labelCol."
  )

  def getLabelCols: Array[String] = $(labelCols)

  def setLabelCols(names: Array[String]): EmberwoodRegressor = set(labelCols, names)

  @varargs def setLabelCols(first: String, others: String*): EmberwoodRegressor = setLabelCols(
    (first +: others).toArray
  )

  /** Spark's own `fit` fails on a column name with a dot. */
  override def fit(dataset: Dataset[_]): EmberwoodRegressionModel = train(dataset)

  /** Also records the metrics on `validation`, which needs the same columns. It stays on the cluster. */
  def fit(dataset: Dataset[_], validation: Dataset[_]): EmberwoodRegressionModel = model(
    trainOn(dataset, Some(validation))
  )

  /** Gives the model that the prepared rows would. It takes their input columns and bins over. */
  def fit(prepared: PreparedDataset): EmberwoodRegressionModel = model(trainOn(prepared))

  /** Bins the rows once for all the maps that agree in their input columns and bins. */
  override def fit(dataset: Dataset[_], paramMaps: Seq[ParamMap]): Seq[EmberwoodRegressionModel] =
    trainEach(dataset, paramMaps).map { case (variant, fitted) => variant.model(fitted) }

  /** The same for Java. */
  def fitAll(
      dataset: Dataset[_],
      paramMaps: java.util.List[ParamMap]
  ): java.util.List[EmberwoodRegressionModel] =
    fit(dataset, paramMaps.asScala.toSeq).asJava

  /** Trains on what `saveDataset` wrote. The model scores the feature columns that this estimator names. */
  def fitDataset(session: SparkSession, path: String): EmberwoodRegressionModel = model(
    trainOn(session, path)
  )

  override protected def train(dataset: Dataset[_]): EmberwoodRegressionModel = model(
    trainOn(dataset, None)
  )

  override def transformSchema(schema: StructType): StructType = fittedSchema(schema) { plan =>
    val outputs = get(initialModel)
      .map(_.header.outputs)
      .getOrElse(getObjective match {
        case "reg:quantileerror" => getQuantileAlpha.split(',').count(_.exists(_.isDigit))
        case "survival:aft" => 1
        case _ => plan.inputs.labels.size
      })
    new RegressionOutputs($(predictionCol), outputs).fields
  }

  /** The memory that a fit would take on a table of this size. It reads no data. */
  def memoryPlan(rows: Long, features: Int): MemoryPlan = memoryPlan(rows, features, 0)

  def memoryPlan(rows: Long, features: Int, validationRows: Long): MemoryPlan = {
    val labels = get(labelCols).fold(1)(_.length)
    planMemory(new TableSize(task, rows, features).labelColumns(labels).validationRows(validationRows))
  }

  override def copy(extra: ParamMap): EmberwoodRegressor = defaultCopy(extra)

  override private[spark] def task: Task = Task.REGRESSION

  override private[spark] def labelInputs(columns: InputColumns): Seq[Input] =
    get(labelCols).fold(super.labelInputs(columns)) { names =>
      if (isSet(labelCol)) throw new ParameterException("both labelCol and labelCols are set; set only one")
      if (names.isEmpty) throw new ParameterException("labelCols is empty; name at least one column")
      names.toSeq.map(columns.number("label", _))
    }

  override private[spark] def groupInput(columns: InputColumns): Option[Input] = None

  private def model(fitted: Fitted): EmberwoodRegressionModel =
    furnished(new EmberwoodRegressionModel(uid, fitted.booster).setParent(this), fitted)
}

object EmberwoodRegressor extends DefaultParamsReadable[EmberwoodRegressor] {
  override def load(path: String): EmberwoodRegressor = super.load(path)
}
