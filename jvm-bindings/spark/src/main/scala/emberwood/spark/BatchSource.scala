package emberwood.spark

import emberwood.core.{BatchBuilder, Schema, Task, Trainer}
import emberwood.spark.team.Member
import org.apache.spark.sql.emberwood.Shuffle

import scala.jdk.CollectionConverters._

/** Batches from [[PackedRows]]. */
final private[spark] case class BatchSource(
    reader: Shuffle.Reader,
    task: Task,
    schema: Schema,
    columns: Roles[Int],
    slotNames: Seq[String],
    nominal: Seq[Int],
    quantised: Option[Quantised]
) extends Source {

  override protected def builder: BatchBuilder = {
    val builder = Trainer.of(task, schema, columns.labels.head).moreLabels(columns.labels.tail: _*)
    columns.weight.foreach(builder.weight)
    columns.group.foreach(builder.group)
    columns.validation.foreach(builder.validation)
    quantised.foreach(_.cuts.fold(builder.quantised())(builder.quantised))
    builder.baseMargins(columns.baseMargins: _*).nominal(nominal: _*).slotNames(slotNames.asJava)
  }

  override protected def feed(trainer: Trainer, member: Member): Unit =
    if (member.share.nonEmpty) reader.read(member.share, member.task).foreach(trainer.push)
}

/** The features are the user's own bin codes. */
final private[spark] case class Quantised(cuts: Option[Array[Array[Double]]])
