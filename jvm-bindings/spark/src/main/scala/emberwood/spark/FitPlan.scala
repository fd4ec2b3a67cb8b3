package emberwood.spark

import org.apache.spark.HashPartitioner
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.emberwood.Shim

/** The driver's side of a fit, whose parameters and columns have been checked. */
final private[spark] case class FitPlan(
    isClassifier: Boolean,
    parameters: Map[String, String],
    features: Seq[Input],
    label: Input,
    weight: Option[Input]
) {

  /**
   * One job, which reads the input once: every slot packs rows, and a shuffle takes the batches to the
   * worker.
   */
  def run(dataset: Dataset[_]): Booster = {
    val inputs = (features :+ label) ++ weight
    val fields = inputs.map(_.field)
    val worker = Worker(
      isClassifier,
      parameters,
      new RowPacker(fields).schema,
      label = features.size,
      weight = weight.map(_ => features.size + 1),
      slotNames = features.head.slotNames.getOrElse(Nil)
    )
    val outcome = Shim.withRows(dataset.select(inputs.map(_.column): _*), "emberwood fit") { rows =>
      val batches = rows.mapPartitions(new RowPacker(fields).batches(_))
      val atWorker = batches.map((0, _)).partitionBy(new HashPartitioner(1)).values
      atWorker.sparkContext.runJob(atWorker, worker.run _).head
    }
    Outcome.get(outcome)
  }
}
