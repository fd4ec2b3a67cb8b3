package emberwood.spark

import emberwood.core.{BatchBuilder, Schema, Trainer}
import emberwood.spark.team.Member
import org.apache.spark.sql.emberwood.Shuffle

import scala.jdk.CollectionConverters._

/**
 * Batches from [[PackedRows]]. Their columns are that many `features`, then the label, then the weight if
 * there is one.
 */
final private[spark] case class BatchSource(
    reader: Shuffle.Reader,
    isClassifier: Boolean,
    schema: Schema,
    features: Int,
    slotNames: Seq[String],
    quantised: Option[Quantised]
) extends Source {

  override protected def builder: BatchBuilder = {
    val builder =
      if (isClassifier) Trainer.classifier(schema, features) else Trainer.regressor(schema, features)
    if (schema.size > features + 1) builder.weight(features + 1)
    quantised.foreach(_.cuts.fold(builder.quantised())(builder.quantised))
    builder.slotNames(slotNames.asJava)
  }

  override protected def feed(trainer: Trainer, member: Member): Unit =
    if (member.share.nonEmpty) reader.read(member.share, member.task).foreach(trainer.push)
}

/** The features are the user's own bin codes. */
final private[spark] case class Quantised(cuts: Option[Array[Array[Double]]])
