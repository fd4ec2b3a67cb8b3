package emberwood.spark

import emberwood.core.{DataException, Predictor, Scores}
import org.apache.spark.ml.attribute.AttributeGroup
import org.apache.spark.ml.linalg.Vectors
import org.apache.spark.sql.catalyst.expressions.SpecificInternalRow
import org.apache.spark.sql.catalyst.{CatalystTypeConverters, InternalRow}
import org.apache.spark.sql.types._

/** Turns scores into a model's output columns. */
private[spark] trait Outputs extends Serializable {

  /** A column with an empty name is not wanted. */
  def fields: Seq[StructField]

  /** The values that it asks the engine for, for each row. */
  def width: Int

  def newReader(): Outputs.Reader
}

private[spark] object Outputs {
  trait Reader {

    /** Returns a value for each field, in a row that the next call overwrites. */
    def read(results: Results, row: Int): InternalRow
  }

  /** What a model says about one batch. Nothing is computed until it is read. */
  final class Results(predictor: Predictor, batch: Array[Byte], baseMargins: Option[Array[Double]]) {
    lazy val scores: Scores = predictor.score(batch, baseMargins.orNull)
    lazy val leaves: Array[Int] = predictor.leaves(batch)
    lazy val contributions: Array[Double] = predictor.contributions(batch, baseMargins.orNull)
  }

  /** An estimator may not know the size yet. */
  def vector(name: String, size: Option[Int]): StructField =
    size.fold(new AttributeGroup("scores"))(new AttributeGroup("scores", _)).toStructField().copy(name = name)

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

/** A double, or a vector if there are several outputs. */
final private[spark] class RegressionOutputs(prediction: String, override val width: Int) extends Outputs {
  override val fields: Seq[StructField] =
    Seq(
      if (width == 1) StructField(prediction, DoubleType, nullable = false)
      else Outputs.vector(prediction, Some(width))
    )

  override def newReader(): Outputs.Reader = {
    val output = new SpecificInternalRow(StructType(fields))
    if (width == 1) { (results, row) =>
      output.setDouble(0, results.scores.response(row, 0))
      output
    } else { (results, row) =>
      output.update(0, VectorStruct(Vectors.dense(Array.tabulate(width)(results.scores.response(row, _)))))
      output
    }
  }
}

final private[spark] class ClassOutputs(override val fields: Seq[StructField], classes: Classes)
    extends Outputs {
  override def width: Int = classes.labels.size

  override def newReader(): Outputs.Reader = new Outputs.Reader {
    private val labels = classes.labels.map(CatalystTypeConverters.convertToCatalyst).toArray
    private val output = new SpecificInternalRow(StructType(fields))
    private val raw, probability = VectorStruct(Vectors.zeros(labels.length))
    output.update(0, raw)
    output.update(1, probability)

    override def read(results: Outputs.Results, row: Int): InternalRow = {
      val scores = results.scores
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

  def fields(
      raw: String,
      probability: String,
      prediction: StructField,
      classes: Option[Int]
  ): Seq[StructField] = Seq(Outputs.vector(raw, classes), Outputs.vector(probability, classes), prediction)

  def prediction(name: String, labelType: DataType): StructField = {
    val dataType = labelType match {
      case BooleanType => BooleanType
      case _: StringType => StringType
      case _ => DoubleType
    }
    StructField(name, dataType, nullable = false)
  }
}
