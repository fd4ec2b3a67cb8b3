package emberwood.spark

import emberwood.core.{Schema, Trainer}
import org.apache.spark.{TaskContext, TaskKilledException}

import scala.jdk.CollectionConverters._
import scala.util.Using

/** The task that trains. `label` and `weight` are positions in `schema`. */
final private[spark] case class Worker(
    isClassifier: Boolean,
    parameters: Map[String, String],
    schema: Schema,
    label: Int,
    weight: Option[Int],
    slotNames: Seq[String]
) {

  /** Returns an [[Outcome]]. */
  def run(task: TaskContext, batches: Iterator[Array[Byte]]): Array[Byte] = Outcome.of {
    def stopIfCancelled(): Unit = if (task.isInterrupted()) throw new TaskKilledException

    Using.resource(open(task)) { trainer =>
      batches.foreach(trainer.push)
      stopIfCancelled()
      trainer.prepare()
      while (!trainer.isDone) {
        stopIfCancelled()
        trainer.boostRound()
      }
      Using.resource(trainer.finish())(Booster.of)
    }
  }

  private def open(task: TaskContext): Trainer = {
    SparkLog.install()
    val builder = if (isClassifier) Trainer.classifier(schema, label) else Trainer.regressor(schema, label)
    weight.foreach(builder.weight)
    builder
      .slotNames(slotNames.asJava)
      .parameters(parameters.asJava)
      .placement(Placements.forTraining(task))
      .open()
  }
}
