package emberwood.spark

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{Generate, LogicalPlan, Project}
import org.apache.spark.sql.execution._

/** Runs a `Score` in batches, where Spark would run a generator row by row. */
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

private[spark] object ScoreExec {
  object Strategy extends SparkStrategy {
    override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
      case generate @ Generate(Score(scorer, values), _, _, _, scores, child) =>
        val features = values.map {
          case column: Attribute => column
          case value => Alias(value, "feature")()
        }
        val computed = features.collect { case alias: Alias => alias }
        val input = if (computed.isEmpty) child else Project(child.output ++ computed, child)
        // Most features are not wanted after scoring, and carrying them along costs more than packing them.
        val carried = generate.requiredChildOutput
        Seq(ScoreExec(scorer, features.map(_.toAttribute), carried, scores, planLater(input)))
      case _ => Nil
    }
  }
}
