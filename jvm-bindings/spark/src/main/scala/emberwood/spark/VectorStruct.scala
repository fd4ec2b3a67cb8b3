package emberwood.spark

import org.apache.spark.ml.linalg.{SQLDataTypes, Vector}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.UserDefinedType

/** How Spark stores an ML vector in a row. Parquet files hold this layout, so it cannot change. */
private[spark] object VectorStruct {
  final val Kind = 0
  final val Size = 1
  final val Indices = 2
  final val Values = 3
  final val Fields = 4

  /** The kind that is not sparse. */
  final val Dense = 1

  def apply(vector: Vector): InternalRow =
    SQLDataTypes.VectorType.asInstanceOf[UserDefinedType[Vector]].serialize(vector).asInstanceOf[InternalRow]
}
