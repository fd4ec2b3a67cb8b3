package emberwood.spark

import emberwood.core.{ModelHeader, ParameterException}
import org.apache.spark.ml.linalg.Vectors
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData
import org.apache.spark.sql.types.{ArrayType, IntegerType, StructField}

/** The leaf that a row ends in, in each of `width` trees. */
final private[spark] class LeafOutputs(name: String, override val width: Int) extends Outputs {
  override def fields: Seq[StructField] = Seq(LeafOutputs.field(name))

  override def newReader(): Outputs.Reader = (results, row) =>
    InternalRow(UnsafeArrayData.fromPrimitiveArray(results.leaves.slice(row * width, (row + 1) * width)))
}

private[spark] object LeafOutputs {
  def field(name: String): StructField =
    StructField(name, ArrayType(IntegerType, containsNull = false), nullable = false)
}

/** SHAP values, as a vector of `size` in which only the `slots` can be other than zero. */
final private[spark] class ContributionOutputs(name: String, size: Int, slots: Array[Int]) extends Outputs {
  override def fields: Seq[StructField] = Seq(Outputs.vector(name, Some(size)))

  override def width: Int = slots.length

  override def newReader(): Outputs.Reader = { (results, row) =>
    val sparse = Vectors.sparse(size, slots, results.contributions.slice(row * width, (row + 1) * width))
    InternalRow(VectorStruct(if (size > 2L * width) sparse else sparse.toDense))
  }
}

private[spark] object ContributionOutputs {
  def apply(name: String, header: ModelHeader): ContributionOutputs = {
    val features = header.featureNames.size
    val size = header.outputs * (features + 1L)
    if (!size.isValidInt)
      throw new ParameterException(
        s"contribPredictionCol would need $size slots, more than a vector has; clear it"
      )
    val own = header.usedFeatures :+ features
    val slots = Array.range(0, header.outputs).flatMap(output => own.map(_ + output * (features + 1)))
    new ContributionOutputs(name, size.toInt, slots)
  }
}
