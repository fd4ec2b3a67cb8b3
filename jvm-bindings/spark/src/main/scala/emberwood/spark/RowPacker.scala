package emberwood.spark

import emberwood.core.{BatchWriter, ColumnWriter, Encoding, Schema}
import org.apache.spark.ml.linalg.SQLDataTypes.VectorType
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.Platform

/** Copies Spark's internal rows into batches. Field `i` is read from position `ordinals(i)` of each row. */
final private[spark] class RowPacker(fields: Seq[StructField], ordinals: Array[Int]) {
  import RowPacker._

  def this(fields: Seq[StructField]) = this(fields, fields.indices.toArray)

  private val writer = new BatchWriter
  private val copiers = fields.map(field => copierFor(field.dataType)).toArray
  private var values = 0L

  for ((field, copier) <- fields.zip(copiers)) {
    if (!field.metadata.contains(EncodingKey)) writer.add(field.name, copier.column)
    else writer.add(field.name, copier.column, Encoding.named(field.metadata.getString(EncodingKey)))
  }

  def schema: Schema = writer.schema

  def isFull: Boolean = values >= BatchValues

  def append(row: InternalRow): Unit = {
    var index = 0
    while (index < copiers.length) {
      values += copiers(index).copy(row, ordinals(index))
      index += 1
    }
  }

  def finish(): Array[Byte] = {
    values = 0
    writer.finish()
  }

  def batches(rows: Iterator[InternalRow]): Iterator[Array[Byte]] =
    Iterator.continually(rows).takeWhile(_.hasNext).map { _ =>
      while (!isFull && rows.hasNext) append(rows.next())
      finish()
    }
}

private[spark] object RowPacker {

  /** Counted in values, so that a batch is a few megabytes whether rows are narrow, wide or sparse. */
  private val BatchValues = 1 << 19
  private val EncodingKey = "emberwood.encoding"

  /** Marks a field as holding bit patterns. */
  def packed(field: StructField, encoding: Encoding): StructField =
    field.copy(metadata = new MetadataBuilder().putString(EncodingKey, encoding.toString).build())

  abstract private class Copier[C <: ColumnWriter](val column: C) {

    /** Returns the number of values copied. */
    final def copy(source: SpecializedGetters, ordinal: Int): Int =
      if (source.isNullAt(ordinal)) {
        column.appendNull()
        1
      } else copyPresent(source, ordinal)

    protected def copyPresent(source: SpecializedGetters, ordinal: Int): Int
  }

  private def copierFor(dataType: DataType): Copier[_ <: ColumnWriter] = dataType match {
    case BooleanType => scalar(new ColumnWriter.Booleans)((to, from, at) => to.append(from.getBoolean(at)))
    case ByteType => scalar(new ColumnWriter.Bytes)((to, from, at) => to.append(from.getByte(at)))
    case ShortType => scalar(new ColumnWriter.Shorts)((to, from, at) => to.append(from.getShort(at)))
    case IntegerType => scalar(new ColumnWriter.Ints)((to, from, at) => to.append(from.getInt(at)))
    case LongType => scalar(new ColumnWriter.Longs)((to, from, at) => to.append(from.getLong(at)))
    case FloatType => scalar(new ColumnWriter.Floats)((to, from, at) => to.append(from.getFloat(at)))
    case DoubleType => scalar(new ColumnWriter.Doubles)((to, from, at) => to.append(from.getDouble(at)))
    case DateType => scalar(new ColumnWriter.Dates)((to, from, at) => to.append(from.getInt(at)))
    case TimestampType => scalar(new ColumnWriter.Timestamps)((to, from, at) => to.append(from.getLong(at)))
    case TimestampNTZType =>
      scalar(ColumnWriter.Timestamps.local())((to, from, at) => to.append(from.getLong(at)))
    case _: StringType => new TextCopier
    case BinaryType => new BinaryCopier
    case ArrayType(element, _) => new ArrayCopier(copierFor(element))
    case VectorType => new VectorCopier
    case other => throw new IllegalArgumentException(s"InputColumns should have refused $other")
  }

  /** A Function3 would box the ordinal. */
  private trait Append[C] { def apply(to: C, from: SpecializedGetters, at: Int): Unit }

  private def scalar[C <: ColumnWriter](writer: C)(append: Append[C]): Copier[C] = new Copier(writer) {
    override protected def copyPresent(source: SpecializedGetters, ordinal: Int): Int = {
      append(column, source, ordinal)
      1
    }
  }

  final private class TextCopier extends Copier(new ColumnWriter.Texts) {
    private var bytes = Array.emptyByteArray

    override protected def copyPresent(source: SpecializedGetters, ordinal: Int): Int = {
      val text = source.getUTF8String(ordinal)
      if (text.numBytes > bytes.length) bytes = new Array(text.numBytes)
      text.writeToMemory(bytes, Platform.BYTE_ARRAY_OFFSET.toLong)
      column.append(bytes, 0, text.numBytes)
      1 + text.numBytes / java.lang.Double.BYTES
    }
  }

  final private class BinaryCopier extends Copier(new ColumnWriter.Binaries) {
    override protected def copyPresent(source: SpecializedGetters, ordinal: Int): Int = {
      val bytes = source.getBinary(ordinal)
      column.append(bytes)
      1 + bytes.length / java.lang.Short.BYTES
    }
  }

  final private class ArrayCopier(elements: Copier[_ <: ColumnWriter])
      extends Copier(new ColumnWriter.Lists(elements.column)) {

    override protected def copyPresent(source: SpecializedGetters, ordinal: Int): Int = {
      val array = source.getArray(ordinal)
      val size = array.numElements()
      var index = 0
      while (index < size) {
        elements.copy(array, index)
        index += 1
      }
      column.endList()
      1 + size
    }
  }

  /** Reads the struct behind a vector, so that no Vector is made. */
  final private class VectorCopier extends Copier(new ColumnWriter.Vectors) {
    override protected def copyPresent(source: SpecializedGetters, ordinal: Int): Int = {
      val vector = source.getStruct(ordinal, VectorStruct.Fields)
      val values = vector.getArray(VectorStruct.Values)
      val count = values.numElements()
      var index = 0
      while (index < count) {
        column.appendValue(values.getDouble(index))
        index += 1
      }
      if (vector.getByte(VectorStruct.Kind) == VectorStruct.Dense) column.endDense()
      else {
        val indices = vector.getArray(VectorStruct.Indices)
        index = 0
        while (index < indices.numElements()) {
          column.appendIndex(indices.getInt(index))
          index += 1
        }
        column.endSparse(vector.getInt(VectorStruct.Size))
      }
      1 + count
    }
  }
}
