package emberwood.spark

import org.apache.spark.ml.util.{DefaultParamsWritable, MLWriter}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{DataFrame, Dataset}

import scala.jdk.CollectionConverters._

/** What the models have in common. */
private[spark] trait EmberwoodModel[Self] extends EmberwoodParams with DefaultParamsWritable { this: Self =>

  private[spark] def booster: Booster

  private[spark] def outputs: Outputs

  /** A copy with these parameters and other trees. */
  private[spark] def withBooster(other: Booster): Self

  /** In the order of the slots that `predict` expects. */
  def featureNames: Array[String] = booster.header.featureNames.asScala.toArray

  def numTrees: Int = booster.header.trees

  /** The trees in Emberwood's own format, which `emberwood.core.Model.fromBytes` reads without Spark. */
  def toBytes: Array[Byte] = booster.bytes.clone

  /** Scores plain columns, whatever the model was trained from. */
  def setFeaturesCols(names: Array[String]): Self = clear(featuresCol).set(featuresCols, names)

  def setFeaturesEncoding(name: String): Self = set(featuresEncoding, name)

  def setDevice(value: String): Self = checkAndSet(device, value)

  def setMemoryBudget(value: String): Self = checkAndSet(memoryBudget, value)

  def setDeviceMemoryBudget(value: String): Self = checkAndSet(deviceMemoryBudget, value)

  override def write: MLWriter = new ModelWriter(super.write, booster)

  final private[spark] def scoredSchema(schema: StructType): StructType = {
    booster.check(features(schema).map(_.field))
    Outputs.append(schema, outputs.fields)
  }

  final private[spark] def scored(dataset: Dataset[_]): DataFrame = {
    scoredSchema(dataset.schema)
    // numThreads is left out: it is meant for the one task that trains, and scoring runs on every slot.
    val parameters = nativeValues(Seq(device, memoryBudget, deviceMemoryBudget))
    val inputs = features(dataset.schema)
    val shared = dataset.sparkSession.sparkContext.broadcast(booster)
    Score.append(dataset, inputs.map(_.column), new Scorer(shared, parameters, inputs.map(_.field), outputs))
  }

  private def features(schema: StructType): Seq[Input] = {
    val (columns, matched) = (inputColumns(schema), new FeatureMatch(booster.header))
    plainFeatureNames
      .fold(Seq(matched.listed(columns.listed($(featuresCol)))))(matched.plain(_).map(columns.plain))
  }
}
