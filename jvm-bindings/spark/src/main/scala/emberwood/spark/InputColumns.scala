package emberwood.spark

import emberwood.core.{DataException, Encoding}
import org.apache.spark.ml.attribute.{Attribute, AttributeGroup, NominalAttribute}
import org.apache.spark.ml.linalg.SQLDataTypes.VectorType
import org.apache.spark.ml.linalg.Vector
import org.apache.spark.sql.Column
import org.apache.spark.sql.functions.{col, lit, udf}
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

  /**
   * The slots, or 0 for a plain column, that metadata marks as categories. Buckets are ordered, so they are
   * not.
   */
  def nominalSlots: Seq[Int] = {
    val attributes = field.dataType match {
      case _: NumericType => Seq(Attribute.fromStructField(field))
      case _ => slots.flatMap(_.attributes).fold(Seq.empty[Attribute])(_.toSeq)
    }
    attributes.zipWithIndex.collect {
      case (nominal: NominalAttribute, slot) if !nominal.isOrdinal.contains(true) => slot
    }
  }
}

/** Finds a schema's columns and checks their types for the part they are to play. */
final private[spark] class InputColumns(schema: StructType, encoding: Option[Encoding]) {
  private val names = new NameIndex(schema.fieldNames.toSeq)

  def has(name: String): Boolean = names.find(name).nonEmpty

  /** The names of the other columns, in order. */
  def except(taken: Seq[String]): Seq[String] = {
    val positions = taken.flatMap(names.find).toSet
    schema.fieldNames.toSeq.zipWithIndex.collect { case (name, position) if !positions(position) => name }
  }

  /** A column for a model's feature, which is of that kind. */
  def plainAs(name: String, kind: String): Input = {
    val field = names.find(name).map(schema(_)).getOrElse {
      throw new DataException(
        s"feature column '$name' is not among the input's columns: ${names.summary}; a JSON file without a " +
          "schema lacks the columns that are null in every row"
      )
    }
    FeatureKinds.conform(if (field.dataType == NullType) Input(field, lit(null)) else plain(name), kind)
  }

  def plain(name: String): Input = packed(
    input("feature", name) {
      case number if isNumber(number) => readable(number)
      case other @ (BooleanType | DateType | TimestampType | TimestampNTZType | _: StringType) => other
    }(_ =>
      "featuresCols takes numbers, strings, booleans, dates and timestamps, and featuresCol a vector or an array"
    )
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

  /** Doubles would merge large decimals. */
  def group(name: String): Input =
    input("group", name) {
      case _: DecimalType | BooleanType | DateType => StringType
      case other @ (_: NumericType | _: StringType) => other
    }(_ => "cast it to a number or a string")

  /** Gives a double, or an array of them. */
  def baseMargins(name: String): Input = {
    val found = input("base margin", name) {
      case number if isNumber(number) => DoubleType
      case ArrayType(element, _) if isNumber(element) => ArrayType(DoubleType)
      case VectorType => VectorType
    }(_ => "it takes a number, or an array or a vector with one for each output")
    if (found.field.dataType != VectorType) found
    else Input(StructField(name, ArrayType(DoubleType)), InputColumns.values(found.column))
  }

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

private object InputColumns {

  /** Spark's `vector_to_array` throws on a null. */
  private def values(vectors: Column): Column =
    udf((vector: Vector) => Option(vector).map(_.toArray)).apply(vectors)
}
