package emberwood.spark

import emberwood.core.{Loss, Resume, Trainer}
import emberwood.spark.team.{Member, Note, Work}

import scala.jdk.CollectionConverters._
import scala.util.Using

/** A worker's part in a fit. The result is the model's bytes. */
final private[spark] case class Boosting(
    source: Source,
    recipe: Recipe,
    resume: Option[Resume]
) extends Work {
  import Boosting._

  override def run(member: Member): Array[Byte] = source.load(member, recipe) { trainer =>
    val device = resume.fold(trainer.prepare())(trainer.prepare)
    member.tell(Prepared(device, trainer.roundsDone))
    var reportAt = trainer.roundsDone + 1
    while (!trainer.isDone) {
      trainer.boostRound()
      if (trainer.roundsDone == reportAt || trainer.isDone) {
        val checkpoint = Option.when(member.rank == 0 && !trainer.isDone)(trainer.checkpoint())
        reportAt = member.tell(Report(trainer.roundsDone, standing(trainer), checkpoint))
      }
    }
    Using.resource(trainer.finish())(_.toBytes)
  }
}

private[spark] object Boosting {

  /** A worker's own loss, or the latest value of each metric that the fit records. */
  type Standing = Either[Loss, Seq[(String, Double)]]

  private def standing(trainer: Trainer): Standing = {
    val recorded = trainer.series.asScala.toSeq.map { series =>
      s"${if (series.rows == "train") "training" else series.rows} ${series.metric}" -> series.values.last
    }
    Either.cond(recorded.nonEmpty, recorded, trainer.loss())
  }

  /** `round` is where the fit resumes. */
  final case class Prepared(device: String, round: Int) extends Note[Unit]

  /** The answer is the next round to report. It is the same for all workers, so that their losses add up. */
  final case class Report(round: Int, standing: Standing, checkpoint: Option[Array[Byte]]) extends Note[Int]
}
