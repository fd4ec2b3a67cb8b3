package emberwood.spark

import emberwood.core.{Model, ModelHeader, Placement, Predictor, RowPredictor, Schema, Scores}
import org.apache.spark.ml.linalg.{DenseVector, SparseVector, Vector}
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
    val placement = new Placement("the calling thread", 1, OptionalInt.empty)
    Using.resource(predictor(packer.schema, Map("device" -> "cpu"), placement))(_.leaves(packer.finish()))
  }

  /** Scores one row on the calling thread. */
  def score(features: Vector, baseMargins: Array[Double]): Scores =
    try
      features match {
        case dense: DenseVector => rowPredictor.score(dense.values, baseMargins: _*)
        case sparse: SparseVector =>
          rowPredictor.scoreSparse(sparse.size, sparse.indices, sparse.values, baseMargins: _*)
      }
    finally Cleaner.keepAlive(this)

  @transient private lazy val rowPredictor: RowPredictor = {
    val opened = withModel(_.rowPredictor())
    Cleaner.closeWith(this, opened)
    opened
  }
}

private[spark] object Booster {
  def fromBytes(bytes: Array[Byte]): Booster =
    Using.resource(Model.fromBytes(bytes))(model => new Booster(bytes, model.header))
}
