package emberwood.spark

import emberwood.core.{MemoryPlan, ParameterException, TableSize, Task}
import org.apache.spark.ml.param.{Param, ParamMap}
import org.apache.spark.ml.util.{DefaultParamsReadable, Identifiable}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{Dataset, SparkSession}

import scala.jdk.CollectionConverters._

/**
 * Gradient-boosted trees that order the rows of each query by their labels.
 *
 * {{{
 * val model = new EmberwoodRanker().setFeaturesCols("bm25", "age").setGroupCol("query").setLabelCol("grade").fit(train)
 * model.transform(test).orderBy(col("query"), col("prediction").desc)
 * }}}
 */
final class EmberwoodRanker(override val uid: String) extends RankerBase[EmberwoodRanker] {

  def this() = this(Identifiable.randomUID("emberwoodRanker"))

  /** Each row's query. Its rows may be in any order and any partitions. */
  val groupCol: Param[String] = optionalColumn("groupCol", "Each row's query: a number or a string.")

  def getGroupCol: String = $(groupCol)

  def setGroupCol(name: String): EmberwoodRanker = set(groupCol, name)

  /** Spark's own `fit` fails on a column name with a dot. */
  override def fit(dataset: Dataset[_]): EmberwoodRankerModel = train(dataset)

  /** Also records the metrics on `validation`, which needs the same columns. It stays on the cluster. */
  def fit(dataset: Dataset[_], validation: Dataset[_]): EmberwoodRankerModel = model(
    trainOn(dataset, Some(validation))
  )

  /** Gives the model that the prepared rows would. It takes their input columns and bins over. */
  def fit(prepared: PreparedDataset): EmberwoodRankerModel = model(trainOn(prepared))

  /** Bins the rows once for all the maps that agree in their input columns and bins. */
  override def fit(dataset: Dataset[_], paramMaps: Seq[ParamMap]): Seq[EmberwoodRankerModel] =
    trainEach(dataset, paramMaps).map { case (variant, fitted) => variant.model(fitted) }

  /** The same for Java. */
  def fitAll(dataset: Dataset[_], paramMaps: java.util.List[ParamMap]): java.util.List[EmberwoodRankerModel] =
    fit(dataset, paramMaps.asScala.toSeq).asJava

  /** Trains on what `saveDataset` wrote. The model scores the feature columns that this estimator names. */
  def fitDataset(session: SparkSession, path: String): EmberwoodRankerModel = model(
    trainOn(session, path)
  )

  override protected def train(dataset: Dataset[_]): EmberwoodRankerModel = model(trainOn(dataset, None))

  override def transformSchema(schema: StructType): StructType =
    fittedSchema(schema)(_ => new RegressionOutputs($(predictionCol), 1).fields)

  /** The memory that a fit would take on a table of this size. It reads no data. */
  def memoryPlan(rows: Long, features: Int): MemoryPlan = memoryPlan(rows, features, 0)

  def memoryPlan(rows: Long, features: Int, validationRows: Long): MemoryPlan =
    planMemory(new TableSize(task, rows, features).validationRows(validationRows))

  override def copy(extra: ParamMap): EmberwoodRanker = defaultCopy(extra)

  override private[spark] def task: Task = Task.RANKING

  override private[spark] def groupInput(columns: InputColumns): Option[Input] =
    named(groupCol).map(columns.group).orElse {
      throw new ParameterException("groupCol is not set; name the column that holds each row's query")
    }

  private def model(fitted: Fitted): EmberwoodRankerModel =
    furnished(new EmberwoodRankerModel(uid, fitted.booster).setParent(this), fitted)
}

object EmberwoodRanker extends DefaultParamsReadable[EmberwoodRanker] {
  override def load(path: String): EmberwoodRanker = super.load(path)
}
