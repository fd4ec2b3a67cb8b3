package emberwood.spark

import emberwood.core.{Predictor, Schema}
import org.apache.spark.TaskContext
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, JoinedRow, UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.emberwood.Shim
import org.apache.spark.sql.types.StructField

import scala.collection.mutable.ArrayBuffer

/** Scores a partition, a batch at a time. The base margins, if any, follow the features. */
final private[spark] case class Scorer(
    booster: Broadcast[Booster],
    parameters: Map[String, String],
    features: Seq[StructField],
    baseMargins: Option[StructField],
    outputs: Seq[Outputs]
) {
  def fields: Seq[StructField] = outputs.flatMap(_.fields)

  /** Gives each row's `carried` columns and then its outputs. Input `i` is at position `ordinals(i)`. */
  def score(
      rows: Iterator[InternalRow],
      ordinals: Array[Int],
      carried: Seq[Expression]
  ): Iterator[InternalRow] = {
    val packer = new RowPacker(features, ordinals)
    var opened = Option.empty[Predictor]
    val carry = UnsafeProjection.create(carried)
    val flatten = UnsafeProjection.create((carried.map(_.dataType) ++ fields.map(_.dataType)).toArray)
    val (readers, joins) = (outputs.map(_.newReader()).toArray, Array.fill(outputs.size)(new JoinedRow))
    val margins = baseMargins.map(new BaseMargins(_, ordinals.last, booster.value.header.outputs))
    val maxRows = (Scorer.ResultValues / outputs.map(_.width).sum.max(1)).max(1).min(Scorer.WaitingRows)

    def joined(own: InternalRow, results: Outputs.Results, row: Int): InternalRow = {
      var whole = own
      var index = 0
      while (index < readers.length) {
        whole = joins(index)(whole, readers(index).read(results, row))
        index += 1
      }
      whole
    }

    val scored = Iterator.continually(rows).takeWhile(_.hasNext).flatMap { _ =>
      // Spark reuses its rows, so those waiting for their scores are copies.
      val waiting = ArrayBuffer.empty[UnsafeRow]
      val origins = ArrayBuffer.empty[Shim.FileBlock]
      var origin = new Shim.FileBlock
      var bytes = 0L
      while (!packer.isFull && bytes < Scorer.WaitingBytes && waiting.size < maxRows && rows.hasNext) {
        val row = rows.next()
        if (!origin.isCurrent) origin = new Shim.FileBlock
        origins += origin
        packer.append(row)
        margins.foreach(_.append(row))
        waiting += carry(row).copy()
        bytes += waiting.last.getSizeInBytes
      }
      if (opened.isEmpty) opened = Some(open(packer.schema))
      val results = new Outputs.Results(opened.get, packer.finish(), margins.map(_.finish()))
      // The scan has read ahead. Each row is given out under its own file, and then the scan gets its file back.
      val readAhead = new Shim.FileBlock
      val batch = Iterator.tabulate(waiting.size) { row =>
        if (row == 0 || (origins(row) ne origins(row - 1))) origins(row).restore()
        flatten(joined(waiting(row), results, row))
      }
      Scorer.atEnd(batch)(readAhead.restore())
    }
    // After `coalesce`, one task scores many partitions.
    Scorer.atEnd(scored)(opened.foreach(_.close()))
  }

  /** The listener is for a task that fails or stops early. Closing twice does no harm. */
  private def open(schema: Schema): Predictor = {
    val task = TaskContext.get()
    val predictor = booster.value.predictor(schema, parameters, Placements.forScoring(task))
    task.addTaskCompletionListener[Unit](_ => predictor.close())
    predictor
  }

  override def toString: String = "emberwood"
}

private[spark] object Scorer {
  private val WaitingRows = 8192
  private val WaitingBytes = 4 << 20
  private val ResultValues = 1 << 20

  private def atEnd[T](items: Iterator[T])(action: => Unit): Iterator[T] = items ++ {
    action
    Iterator.empty
  }
}
