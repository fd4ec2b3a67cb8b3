package emberwood.spark

import emberwood.core.{Model, ModelHeader, Placement, Predictor, Schema, Scores}
import org.apache.spark.ml.linalg.{SQLDataTypes, Vector}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.StructField

import java.util.OptionalInt
import scala.jdk.CollectionConverters._
import scala.util.Using

/** Trained trees as a plain value, since Spark copies and drops models freely and never closes them. */
@SerialVersionUID(1L)
final private[spark] class Booster private (val bytes: Array[Byte], val header: ModelHeader)
    extends Serializable {

  /** The caller closes it. */
  def predictor(schema: Schema, parameters: Map[String, String], placement: Placement): Predictor = {
    SparkLog.install()
    withModel(_.predictor(schema, parameters.asJava, placement))
  }

  def withModel[T](use: Model => T): T = Using.resource(Model.fromBytes(bytes))(use)

  /** Has the engine compare the columns with the model's features, by scoring no rows. */
  def check(features: Seq[StructField]): Unit = {
    val packer = new RowPacker(features)
    Using.resource(localPredictor(packer.schema))(_.score(packer.finish()))
  }

  /** Scores one row on the calling thread. */
  def score(features: Vector): Scores = {
    val packer = new RowPacker(Booster.VectorField)
    packer.append(InternalRow(VectorStruct(features)))
    try rowPredictor.score(packer.finish())
    finally Cleaner.keepAlive(this)
  }

  @transient private lazy val rowPredictor: Predictor = {
    val opened = localPredictor(new RowPacker(Booster.VectorField).schema)
    Cleaner.closeWith(this, opened)
    opened
  }

  private def localPredictor(schema: Schema): Predictor =
    predictor(schema, Map("device" -> "cpu"), new Placement("the calling thread", 1, OptionalInt.empty))
}

private[spark] object Booster {
  private val VectorField = Seq(StructField("features", SQLDataTypes.VectorType))

  def fromBytes(bytes: Array[Byte]): Booster =
    Using.resource(Model.fromBytes(bytes))(model => new Booster(bytes, model.header))
}
