package emberwood.spark

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project, UnaryNode}
import org.apache.spark.sql.emberwood.Shim
import org.apache.spark.sql.execution._
import org.apache.spark.sql.{Column, DataFrame, Dataset}

/**
 * The step of a query plan that appends scores. A UDF cannot take a batch, and going through an RDD would
 * start jobs inside `transform` and read every column.
 */
final private[spark] case class Score(
    scorer: Scorer,
    features: Seq[Attribute],
    scores: Seq[Attribute],
    child: LogicalPlan
) extends UnaryNode {
  override def output: Seq[Attribute] = child.output ++ scores

  override def producedAttributes: AttributeSet = AttributeSet(scores)

  override def maxRows: Option[Long] = child.maxRows

  override protected def withNewChildInternal(newChild: LogicalPlan): Score = copy(child = newChild)
}

private[spark] object Score {

  def append(dataset: Dataset[_], features: Seq[Column], scorer: Scorer): DataFrame = {
    val Project(selected, input) = Shim.plan(dataset.select(features: _*)).asInstanceOf[Project]
    val converted = selected.collect { case alias: Alias => alias }
    val fields = scorer.outputs.fields
    val scores = fields.map(field => AttributeReference("score", field.dataType, field.nullable)())
    val score = Score(scorer, selected.map(_.toAttribute), scores, Project(input.output ++ converted, input))
    // In a self-join Spark gives one side's aliases new ids. It could not do that for this node's own attributes.
    val named = scores.zip(fields).collect {
      case (attribute, field) if field.name.nonEmpty =>
        Alias(attribute, field.name)(explicitMetadata = Some(field.metadata))
    }
    Shim.dataFrame(dataset.sparkSession, Project(input.output ++ named, score), Strategy)
  }

  private object Strategy extends SparkStrategy {
    override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
      // Most features are not wanted after scoring, and carrying them along costs more than packing them.
      case Project(selected, score: Score) => Seq(ProjectExec(selected, execute(score, plan.references)))
      case score: Score => Seq(execute(score, score.outputSet))
      case _ => Nil
    }

    private def execute(score: Score, wanted: AttributeSet): ScoreExec = {
      val carried = score.child.output.filter(wanted.contains)
      ScoreExec(score.scorer, score.features, carried, score.scores, planLater(score.child))
    }
  }
}

final private[spark] case class ScoreExec(
    scorer: Scorer,
    features: Seq[Attribute],
    carried: Seq[Attribute],
    scores: Seq[Attribute],
    child: SparkPlan
) extends PartitioningPreservingUnaryExecNode
    with OrderPreservingUnaryExecNode {
  override def output: Seq[Attribute] = carried ++ scores

  override def producedAttributes: AttributeSet = AttributeSet(scores)

  override protected def outputExpressions: Seq[NamedExpression] = output

  override protected def orderingExpressions: Seq[SortOrder] = child.outputOrdering

  override protected def doExecute(): RDD[InternalRow] = {
    // Local names keep the plan out of the closure.
    val (task, input) = (scorer, AttributeSeq(child.output))
    val featureOrdinals = features.map(feature => input.indexOf(feature.exprId)).toArray
    val carriedColumns = BindReferences.bindReferences[Expression](carried, input)
    child.execute().mapPartitions(task.score(_, featureOrdinals, carriedColumns))
  }

  override protected def withNewChildInternal(newChild: SparkPlan): ScoreExec = copy(child = newChild)
}
