package emberwood.spark

import emberwood.core.{ParameterException, Task}
import org.apache.spark.ml.param.{Param, ParamMap}
import org.apache.spark.ml.util.{DefaultParamsReadable, Identifiable}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{Dataset, SparkSession}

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
    trainBooster(dataset, Some(validation))
  )

  /** Trains on what `saveDataset` wrote. The model scores the feature columns that this estimator names. */
  def fitDataset(session: SparkSession, path: String): EmberwoodRankerModel = model(
    trainBooster(session, path)
  )

  override protected def train(dataset: Dataset[_]): EmberwoodRankerModel = model(trainBooster(dataset, None))

  override def transformSchema(schema: StructType): StructType =
    fittedSchema(schema)(_ => new RegressionOutputs($(predictionCol), 1).fields)

  override def copy(extra: ParamMap): EmberwoodRanker = defaultCopy(extra)

  override private[spark] def task: Task = Task.RANKING

  override private[spark] def groupInput(columns: InputColumns): Option[Input] =
    named(groupCol).map(columns.group).orElse {
      throw new ParameterException("groupCol is not set; name the column that holds each row's query")
    }

  private def model(booster: Booster): EmberwoodRankerModel = copyValues(
    new EmberwoodRankerModel(uid, booster).setParent(this)
  )
}

object EmberwoodRanker extends DefaultParamsReadable[EmberwoodRanker] {
  override def load(path: String): EmberwoodRanker = super.load(path)
}
