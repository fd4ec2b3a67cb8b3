package emberwood.spark

import emberwood.core.{ParameterException, Scores, Series}
import org.apache.spark.ml.linalg.{Vector, Vectors}
import org.apache.spark.ml.util.{DefaultParamsWritable, MLWriter}
import org.apache.spark.sql.functions.{array_repeat, lit}
import org.apache.spark.sql.types.{ArrayType, DoubleType, StructField, StructType}
import org.apache.spark.sql.{DataFrame, Dataset}

import scala.jdk.CollectionConverters._

/** What the models have in common. */
private[spark] trait EmberwoodModel[Self] extends ColumnSetters[Self] with DefaultParamsWritable {
  this: Self =>

  /** The name `booster` belongs to a parameter. */
  private[spark] def trained: Booster

  private[spark] def outputs: Outputs

  /** A copy with these parameters and other trees. */
  private[spark] def withBooster(other: Booster): Self

  /** In the order of the slots that `predict` expects. */
  def featureNames: Array[String] = trained.header.featureNames.asScala.toArray

  def numTrees: Int = trained.header.trees

  /** The metrics that the fit recorded after each round. With early stopping they go on past the best. */
  def history: Array[Series] = trained.withModel(_.history).asScala.toArray

  /** The number of rounds that early stopping kept, if it was used. */
  def bestRound: Option[Int] = Some(trained.header.bestRound).filter(_.isPresent).map(_.getAsInt)

  /** The same for Java, with 0 if it was not. */
  def bestRoundOrZero: Int = bestRound.getOrElse(0)

  /** Its objective, inputs, size and metrics, and the features with the most gain, in lines of plain text. */
  def summary: String = trained.withModel(_.summary)

  /** One tree, with a line for each node. Trees are numbered from 0, round by round and output by output. */
  def treeText(index: Int): String = trained.withModel(_.treeText(index))

  /** The same as data. */
  def treeJson(index: Int): String = trained.withModel(_.treeJson(index))

  /** Each feature's share of the gain, as Spark's own trees have it. */
  def featureImportances: Vector = {
    val gains = trained.withModel(_.importance("total_gain"))
    val total = gains.sum.max(Double.MinPositiveValue)
    Vectors.sparse(trained.header.featureNames.size, trained.header.usedFeatures, gains.map(_ / total))
  }

  /**
   * XGBoost's `weight`, `gain`, `total_gain`, `cover` or `total_cover`, for the features that some split
   * reads.
   */
  def featureImportance(kind: String): Map[String, Double] =
    trained.header.usedFeatures
      .map(trained.header.featureNames.get)
      .zip(trained.withModel(_.importance(kind)))
      .toMap

  /** The same for Java. */
  def featureImportanceMap(kind: String): java.util.Map[String, java.lang.Double] =
    featureImportance(kind).map { case (name, score) => name -> Double.box(score) }.asJava

  /** Writes a new file for XGBoost at a Hadoop path, which ends in `.json` or `.ubj`. */
  def exportXGBoost(path: String): Unit = exportXGBoost(path, Map.empty)

  def exportXGBoost(path: String, options: Map[String, Any]): Unit = Exchange.write(trained, path, options)

  /** The trees in Emberwood's own format, which `emberwood.core.Model.fromBytes` reads without Spark. */
  def toBytes: Array[Byte] = trained.bytes.clone

  /** Scores plain columns, whatever the model was trained from. */
  def setFeaturesCols(names: Array[String]): Self = clear(featuresCol).set(featuresCols, names)

  def setDevice(value: String): Self = checkAndSet(device, value)

  def setMemoryBudget(value: String): Self = checkAndSet(memoryBudget, value)

  def setDeviceMemoryBudget(value: String): Self = checkAndSet(deviceMemoryBudget, value)

  override def write: MLWriter = new ModelWriter(super.write, trained)

  /** Spark makes a model without trees while it loads one. */
  override def toString: String = s"${getClass.getSimpleName}: uid=$uid" + Option(trained).fold("") {
    booster =>
      val header = booster.header
      s", objective=${header.objective}, numTrees=${header.trees}, numFeatures=${header.featureNames.size}"
  }

  final private[spark] def score(features: Vector): Scores = {
    for (column <- named(baseMarginCol)) {
      throw new ParameterException(
        s"baseMarginCol is '$column', which one vector lacks; use transform, or set it to '' to score without margins"
      )
    }
    trained.score(features, new Array[Double](if (forgoesMargins) trained.header.outputs else 0))
  }

  final private[spark] def scoredSchema(schema: StructType): StructType = {
    trained.check(features(schema).map(_.field))
    baseMargins(schema)
    Outputs.append(schema, allOutputs.flatMap(_.fields))
  }

  final private[spark] def scored(dataset: Dataset[_]): DataFrame =
    Questions.answerIfAsked(this, dataset).getOrElse(withScores(dataset))

  private def withScores(dataset: Dataset[_]): DataFrame = {
    scoredSchema(dataset.schema)
    // numThreads is left out: it is meant for the one task that trains, and scoring runs on every slot.
    val parameters = nativeValues(Seq(device, memoryBudget, deviceMemoryBudget))
    val (inputs, margins) = (features(dataset.schema), baseMargins(dataset.schema))
    val shared = dataset.sparkSession.sparkContext.broadcast(trained)
    val scorer = Scorer(shared, parameters, inputs.map(_.field), margins.map(_.field), allOutputs)
    Score.append(dataset, (inputs ++ margins).map(_.column), scorer)
  }

  private def allOutputs: Seq[Outputs] = Seq(outputs) ++
    named(leafPredictionCol).map(new LeafOutputs(_, numTrees)) ++
    named(contribPredictionCol).map(ContributionOutputs(_, trained.header))

  private def features(schema: StructType): Seq[Input] = featureInputs(inputColumns(schema), Some(trained))

  private def baseMargins(schema: StructType): Option[Input] =
    named(baseMarginCol).map(inputColumns(schema).baseMargins).orElse {
      val zeros = array_repeat(lit(0.0), trained.header.outputs)
      Option.when(forgoesMargins)(Input(StructField("zeros", ArrayType(DoubleType)), zeros))
    }

  /** For a model that names no column of base margins: whether it was trained with some. */
  private def forgoesMargins: Boolean = {
    if (trained.header.needsBaseMargins && !isSet(baseMarginCol)) {
      throw new ParameterException(
        "the model was trained with base margins; set baseMarginCol to their column, or to '' to score without them"
      )
    }
    trained.header.needsBaseMargins
  }
}
