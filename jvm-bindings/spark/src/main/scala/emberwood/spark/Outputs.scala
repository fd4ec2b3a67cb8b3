package emberwood.spark

import emberwood.core.{DataException, Scores}
import org.apache.spark.ml.attribute.AttributeGroup
import org.apache.spark.ml.linalg.Vectors
import org.apache.spark.sql.catalyst.expressions.SpecificInternalRow
import org.apache.spark.sql.catalyst.{CatalystTypeConverters, InternalRow}
import org.apache.spark.sql.types._

/** Turns scores into a model's output columns. */
sealed private[spark] trait Outputs extends Serializable {

  /** A column with an empty name is not wanted. */
  def fields: Seq[StructField]

  def newReader(): Outputs.Reader
}

private[spark] object Outputs {
  trait Reader {

    /** Returns a value for each field, in a row that the next call overwrites. */
    def read(scores: Scores, row: Int): InternalRow
  }

  def append(schema: StructType, fields: Seq[StructField]): StructType =
    fields.filter(_.name.nonEmpty).foldLeft(schema) { (schema, field) =>
      if (schema.fieldNames.exists(_.equalsIgnoreCase(field.name))) {
        throw new DataException(
          s"output column '${field.name}' exists already; drop it or choose another name"
        )
      }
      schema.add(field)
    }
}

final private[spark] class RegressionOutputs(prediction: String) extends Outputs {
  override val fields: Seq[StructField] = Seq(StructField(prediction, DoubleType, nullable = false))

  override def newReader(): Outputs.Reader = {
    val output = new SpecificInternalRow(StructType(fields))
    (scores, row) => {
      output.setDouble(0, scores.response(row, 0))
      output
    }
  }
}

final private[spark] class ClassOutputs(override val fields: Seq[StructField], classes: Classes)
    extends Outputs {

  override def newReader(): Outputs.Reader = new Outputs.Reader {
    private val labels = classes.labels.map(CatalystTypeConverters.convertToCatalyst).toArray
    private val output = new SpecificInternalRow(StructType(fields))
    private val raw, probability = VectorStruct(Vectors.zeros(labels.length))
    output.update(0, raw)
    output.update(1, probability)

    override def read(scores: Scores, row: Int): InternalRow = {
      var index = 0
      while (index < labels.length) {
        raw.getArray(VectorStruct.Values).setDouble(index, classes.margin(scores, row, index))
        probability.getArray(VectorStruct.Values).setDouble(index, classes.probability(scores, row, index))
        index += 1
      }
      output.update(2, labels(classes.choose(scores, row)))
      output
    }
  }
}

private[spark] object ClassOutputs {

  /** An estimator does not know the number of classes yet. */
  def fields(
      raw: String,
      probability: String,
      prediction: StructField,
      classes: Option[Int]
  ): Seq[StructField] = {
    def vector(name: String) =
      classes
        .fold(new AttributeGroup("scores"))(new AttributeGroup("scores", _))
        .toStructField()
        .copy(name = name)
    Seq(vector(raw), vector(probability), prediction)
  }

  def prediction(name: String, labelType: DataType): StructField = {
    val dataType = labelType match {
      case BooleanType => BooleanType
      case _: StringType => StringType
      case _ => DoubleType
    }
    StructField(name, dataType, nullable = false)
  }
}
