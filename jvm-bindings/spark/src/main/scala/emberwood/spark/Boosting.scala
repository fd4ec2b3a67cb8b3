package emberwood.spark

import emberwood.core.{Loss, Resume, Trainer}
import emberwood.spark.team.{Member, Note, Work}

import scala.concurrent.duration._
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
    var nextSignal = SignalInterval.fromNow
    while (!trainer.isDone) {
      trainer.boostRound()
      if (trainer.roundsDone == reportAt || trainer.isDone) {
        val checkpoint = Option.when(member.rank == 0 && !trainer.isDone)(trainer.checkpoint())
        reportAt = member.tell(Report(trainer.roundsDone, standing(trainer), checkpoint))
      } else if (member.rank == 0 && nextSignal.isOverdue()) {
        member.tell(Reached(trainer.roundsDone, recorded(trainer)))
        nextSignal = SignalInterval.fromNow
      }
    }
    Using.resource(trainer.finish())(_.toBytes)
  }
}

private[spark] object Boosting {
  private val SignalInterval = 250.millis

  /** A worker's own loss, or the latest value of each metric that the fit records. */
  type Standing = Either[Loss, Seq[(String, Double)]]

  private def standing(trainer: Trainer): Standing = {
    val metrics = recorded(trainer)
    Either.cond(metrics.nonEmpty, metrics, trainer.loss())
  }

  private def recorded(trainer: Trainer): Seq[(String, Double)] = trainer.series.asScala.toList.map {
    series =>
      s"${if (series.rows == "train") "training" else series.rows} ${series.metric}" -> series.values.last
  }

  /** `round` is where the fit resumes. */
  final case class Prepared(device: String, round: Int) extends Note[Unit]

  /** For progress bars. Unlike a report, it costs neither a pass over the rows nor a checkpoint. */
  final case class Reached(round: Int, metrics: Seq[(String, Double)]) extends Note[Unit]

  /** The answer is the next round to report. It is the same for all workers, so that their losses add up. */
  final case class Report(round: Int, standing: Standing, checkpoint: Option[Array[Byte]]) extends Note[Int]
}
