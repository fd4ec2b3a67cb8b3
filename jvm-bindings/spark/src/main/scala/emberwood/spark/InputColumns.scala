package emberwood.spark

import emberwood.core.{DataException, Encoding}
import org.apache.spark.ml.attribute.AttributeGroup
import org.apache.spark.ml.linalg.SQLDataTypes.VectorType
import org.apache.spark.sql.Column
import org.apache.spark.sql.functions.col
import org.apache.spark.sql.types._

/** A column as the native library will see it: `column` gives values of `field`'s type. */
final private[spark] case class Input(field: StructField, column: Column) {

  private def slots: Option[AttributeGroup] =
    Option.when(field.dataType == VectorType)(AttributeGroup.fromStructField(field))

  /** A vector's size, where its metadata has it. */
  def slotCount: Option[Int] = slots.map(_.size).filter(_ >= 0)

  /** The names of a vector's slots, where its metadata gives each its own. */
  def slotNames: Option[Seq[String]] =
    slots
      .flatMap(_.attributes)
      .map(_.toSeq.flatMap(_.name).distinct)
      .filter(names => slotCount.contains(names.size))
}

/** Finds a schema's columns and checks their types for the part they are to play. */
final private[spark] class InputColumns(schema: StructType, encoding: Option[Encoding]) {
  private val names = new NameIndex(schema.fieldNames.toSeq)

  def plain(name: String): Input = packed(
    input("feature", name) {
      case number if isNumber(number) => readable(number)
      case other @ (BooleanType | DateType | TimestampType | TimestampNTZType) => other
    } {
      case _: StringType => "text is not a feature yet, so cast it or encode it with StringIndexer"
      case _ =>
        "featuresCols takes numbers, booleans, dates and timestamps, and featuresCol a vector or an array"
    }
  )

  def listed(name: String): Input = packed(
    input("features", name) {
      case VectorType => VectorType
      case ArrayType(element, nullable) if isNumber(element) => ArrayType(readable(element), nullable)
      case BinaryType if encoding.nonEmpty => BinaryType
    } {
      case BinaryType => "set featuresEncoding to say what its bytes mean"
      case _ => "featuresCol takes an ml.linalg vector or an array of numbers, and featuresCols plain columns"
    }
  )

  def classLabel(name: String): Input =
    input("label", name) {
      case number if isNumber(number) => readable(number)
      case other @ (BooleanType | _: StringType) => other
    }(_ => "class labels are numbers, booleans or text")

  def number(role: String, name: String): Input =
    input(role, name) {
      case number if isNumber(number) => readable(number)
      case BooleanType => DoubleType
    }(_ => "cast it to a number")

  /** Integers of another width are refused, since they may well be bit patterns that were widened. */
  private def packed(input: Input): Input = encoding.fold(input) { encoding =>
    val field = input.field
    val element = field.dataType match {
      case ArrayType(element, _) => element
      case other => other
    }
    val holder = Seq(ByteType, ShortType).find(_.defaultSize == encoding.bytes)
    if (element == BinaryType || holder.contains(element))
      input.copy(field = RowPacker.packed(field, encoding))
    else if (Seq(ByteType, ShortType, IntegerType, LongType).contains(element)) {
      throw new DataException(
        s"feature column '${field.name}' has type ${field.dataType.simpleString}, but featuresEncoding " +
          s"$encoding takes ${holder.fold("")(_.simpleString + " or ")}binary; cast plain numbers to double"
      )
    } else input
  }

  private def isNumber(dataType: DataType): Boolean =
    dataType.isInstanceOf[NumericType] || dataType == NullType

  private def readable(number: DataType): DataType = number match {
    case _: DecimalType | NullType => DoubleType
    case other => other
  }

  private def input(role: String, name: String)(readAs: PartialFunction[DataType, DataType])(
      advice: DataType => String
  ): Input = {
    val field = names.find(name).map(schema(_)).getOrElse {
      throw new DataException(s"$role column '$name' is not among the input's columns: ${names.summary}")
    }
    val wanted = readAs.lift(field.dataType).getOrElse {
      throw new DataException(
        s"$role column '$name' has type ${field.dataType.simpleString}; ${advice(field.dataType)}"
      )
    }
    // Unquoted, a dot would select a struct's field.
    val column = col("`" + field.name.replace("`", "``") + "`")
    Input(
      field.copy(name = name, dataType = wanted),
      if (wanted == field.dataType) column else column.cast(wanted)
    )
  }
}
