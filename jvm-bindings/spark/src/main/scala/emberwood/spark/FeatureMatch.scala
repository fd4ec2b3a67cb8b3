package emberwood.spark

import emberwood.core.{DataException, ModelHeader}
import org.apache.spark.ml.linalg.{DenseVector, SparseVector, Vector, Vectors}
import org.apache.spark.sql.functions.udf

import scala.jdk.CollectionConverters._

/** Puts the features to be scored in the model's order: by name where both sides have names. */
final private[spark] class FeatureMatch(header: ModelHeader) {
  private val trained = header.featureNames.asScala

  /** A model file may spell out its unnamed slots as `column[0]`, `column[1]` and so on. */
  val hasNames =
    header.hasFeatureNames && !trained.zipWithIndex.forall { case (name, slot) => name.endsWith(s"[$slot]") }

  def names: Seq[String] = trained.toIndexedSeq

  def plain(chosen: Seq[String], columns: InputColumns): Seq[Input] = {
    checkSize("featuresCols", chosen.size)
    val ordered = positions("featuresCols", chosen).map(chosen.toIndexedSeq)
    ordered.zip(header.featureKinds.asScala).map { case (name, kind) => columns.plainAs(name, kind) }
  }

  def listed(input: Input): Input = {
    val source = s"features column '${input.field.name}'"
    input.slotCount.foreach(checkSize(source, _))
    input.slotNames.map(positions(source, _)).filter(_ != trained.indices).fold(input) { order =>
      input.copy(column = udf(FeatureMatch.reorder(order.toArray)).apply(input.column))
    }
  }

  private def checkSize(source: String, size: Int): Unit = if (size != trained.size) {
    throw new DataException(s"$source has $size features, but the model was trained on ${trained.size}")
  }

  /** Where each of the model's features is among `names`. */
  private def positions(source: String, names: Seq[String]): Seq[Int] =
    if (!hasNames) trained.indices
    else {
      val index = new NameIndex(names)
      trained.toSeq.map { name =>
        index.find(name).getOrElse {
          throw new DataException(s"$source lacks the model's feature '$name'; it has ${index.summary}")
        }
      }
    }
}

private[spark] object FeatureMatch {

  /** Slot `i` of a result is slot `order(i)` of the argument. */
  private def reorder(order: Array[Int]): Vector => Vector = {
    val destination = order.indices.sortBy(order).toArray
    (vector: Vector) =>
      vector match {
        case dense: DenseVector if dense.size == order.length => Vectors.dense(order.map(dense.values))
        case sparse: SparseVector if sparse.size == order.length =>
          Vectors.sparse(order.length, sparse.indices.map(destination).zip(sparse.values).toSeq)
        // The engine takes a null as missing, and reports a wrong size.
        case other => other
      }
  }
}
