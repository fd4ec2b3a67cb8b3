package emberwood.spark

import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{DefaultParamsReadable, DefaultParamsWritable, Identifiable}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{Dataset, SparkSession}

/**
 * Gradient-boosted trees for a numeric label.
 *
 * {{{
 * val model = new EmberwoodRegressor().setFeaturesCols("rooms", "area").setLabelCol("price").fit(train)
 * model.transform(test).select("prediction")
 * }}}
 */
final class EmberwoodRegressor(override val uid: String)
    extends RegressorBase[EmberwoodRegressor]
    with DefaultParamsWritable {

  def this() = this(Identifiable.randomUID("emberwoodRegressor"))

  /** Spark's own `fit` fails on a column name with a dot. */
  override def fit(dataset: Dataset[_]): EmberwoodRegressionModel = copyValues(train(dataset).setParent(this))

  /** Trains on what `saveDataset` wrote. The model scores the feature columns that this estimator names. */
  def fitDataset(session: SparkSession, path: String): EmberwoodRegressionModel =
    copyValues(new EmberwoodRegressionModel(uid, trainBooster(session, path)).setParent(this))

  override protected def train(dataset: Dataset[_]): EmberwoodRegressionModel =
    new EmberwoodRegressionModel(uid, trainBooster(dataset))

  override def transformSchema(schema: StructType): StructType = {
    planFit(schema)
    Outputs.append(schema, new RegressionOutputs($(predictionCol)).fields)
  }

  /** The memory that a fit would take on a table of this size. It reads no data. */
  def memoryPlan(rows: Long, features: Int): String = describeMemory(rows, features, classes = 0)

  override def copy(extra: ParamMap): EmberwoodRegressor = defaultCopy(extra)

  override private[spark] def isClassifier: Boolean = false
}

object EmberwoodRegressor extends DefaultParamsReadable[EmberwoodRegressor] {
  override def load(path: String): EmberwoodRegressor = super.load(path)
}
