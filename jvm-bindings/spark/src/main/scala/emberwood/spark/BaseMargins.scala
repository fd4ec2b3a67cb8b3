package emberwood.spark

import emberwood.core.DataException
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.{DoubleType, StructField}

import scala.collection.mutable

/** Gathers the base margins of a batch that is to be scored, from position `ordinal` of each row. */
final private[spark] class BaseMargins(field: StructField, ordinal: Int, outputs: Int) {
  private val values = new mutable.ArrayBuilder.ofDouble

  def append(row: InternalRow): Unit =
    if (row.isNullAt(ordinal)) refuse("null")
    else if (field.dataType == DoubleType) {
      checkCount(1)
      add(row.getDouble(ordinal))
    } else {
      val array = row.getArray(ordinal)
      checkCount(array.numElements())
      for (output <- 0 until outputs)
        if (array.isNullAt(output)) refuse("null") else add(array.getDouble(output))
    }

  def finish(): Array[Double] =
    try values.result()
    finally values.clear()

  private def add(value: Double): Unit = if (value.isFinite) values.addOne(value) else refuse(value.toString)

  private def checkCount(count: Int): Unit = if (count != outputs) refuse(s"$count values")

  private def refuse(found: String): Unit = throw new DataException(
    s"base margin column '${field.name}' holds $found; each row needs a finite number for each of $outputs outputs"
  )
}
