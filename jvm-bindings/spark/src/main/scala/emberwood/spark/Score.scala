package emberwood.spark

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.catalyst.plans.logical.{Generate, Project}
import org.apache.spark.sql.emberwood.Shim
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{Column, DataFrame, Dataset}

/**
 * Appends scores in a query plan. A UDF cannot take a batch, and going through an RDD would start jobs inside
 * `transform` and read every column. It is a generator of one row because Spark's own rules move filters and
 * column pruning through `Generate`. A rule of ours would run only after V2 sources have planned their scans.
 */
final private[spark] case class Score(scorer: Scorer, children: Seq[Expression])
    extends Generator
    with CodegenFallback {
  override def elementSchema: StructType = StructType(scorer.fields)

  /**
   * Views and joins carry a plan into sessions that `transform` never saw. The optimizer asks this of every
   * expression while its session is active, so that session learns the strategy before it plans.
   */
  override def foldable: Boolean = {
    Shim.addToActiveSession(ScoreExec.Strategy)
    false
  }

  override def eval(input: InternalRow): IterableOnce[InternalRow] =
    throw new IllegalStateException("this session planned Emberwood's scoring without its strategy")

  override protected def withNewChildrenInternal(newChildren: IndexedSeq[Expression]): Score =
    copy(children = newChildren)
}

private[spark] object Score {

  def append(dataset: Dataset[_], features: Seq[Column], scorer: Scorer): DataFrame = {
    val Project(selected, input) = Shim.plan(dataset.select(features: _*)).asInstanceOf[Project]
    val values = selected.map {
      case alias: Alias => alias.child
      case column => column
    }
    val fields = scorer.fields
    val scores = fields.map(field => AttributeReference("score", field.dataType, field.nullable)())
    val scored = Generate(Score(scorer, values), Nil, outer = false, None, scores, input)
    val named = scores.zip(fields).collect {
      case (attribute, field) if field.name.nonEmpty =>
        Alias(attribute, field.name)(explicitMetadata = Some(field.metadata))
    }
    Shim.dataFrame(dataset.sparkSession, Project(input.output ++ named, scored), ScoreExec.Strategy)
  }
}
