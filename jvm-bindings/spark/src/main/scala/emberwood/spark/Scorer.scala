package emberwood.spark

import org.apache.spark.TaskContext
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, JoinedRow, UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.types.StructField

import scala.collection.mutable.ArrayBuffer

/** Scores a partition, with one native call for each batch. */
final private[spark] class Scorer(
    booster: Broadcast[Booster],
    parameters: Map[String, String],
    features: Seq[StructField],
    val outputs: Outputs
) extends Serializable {

  /** Gives each row's `carried` columns and then its outputs. Feature `i` is at position `ordinals(i)`. */
  def score(
      rows: Iterator[InternalRow],
      ordinals: Array[Int],
      carried: Seq[Expression]
  ): Iterator[InternalRow] = {
    val packer = new RowPacker(features, ordinals)
    lazy val predictor = {
      val task = TaskContext.get()
      val opened = booster.value.predictor(packer.schema, parameters, Placements.forScoring(task))
      task.addTaskCompletionListener[Unit](_ => opened.close())
      opened
    }
    val carry = UnsafeProjection.create(carried)
    val flatten = UnsafeProjection.create((carried.map(_.dataType) ++ outputs.fields.map(_.dataType)).toArray)
    val (reader, joined) = (outputs.newReader(), new JoinedRow)

    Iterator.continually(rows).takeWhile(_.hasNext).flatMap { _ =>
      // Spark reuses its rows, so those waiting for their scores are copies.
      val waiting = ArrayBuffer.empty[UnsafeRow]
      var bytes = 0L
      while (
        !packer.isFull && bytes < Scorer.WaitingBytes && waiting.size < Scorer.WaitingRows && rows.hasNext
      ) {
        val row = rows.next()
        packer.append(row)
        waiting += carry(row).copy()
        bytes += waiting.last.getSizeInBytes
      }
      val scores = predictor.score(packer.finish())
      Iterator.tabulate(waiting.size)(row => flatten(joined(waiting(row), reader.read(scores, row))))
    }
  }

  override def toString: String = "emberwood"
}

private[spark] object Scorer {
  private val WaitingRows = 8192
  private val WaitingBytes = 4 << 20
}
