package emberwood.spark

import emberwood.spark.Boosting.{Prepared, Reached, Report}
import emberwood.spark.team.{Jobs, Note, Supervisor, Work}
import org.apache.spark.SparkContext

import scala.concurrent.duration.FiniteDuration

/** The driver's part in a fit: it shows progress, and keeps the trees that a new team would start from. */
final private[spark] class FitSupervisor(
    context: SparkContext,
    source: => Source,
    recipe: Recipe,
    fit: FitProgress,
    bar: ConsoleBar,
    interval: FiniteDuration,
    checkpoints: Checkpoints
) extends Supervisor {
  @volatile private var progress = new Progress(fit, interval, expectedRound = 0)
  private var nextAnnouncement = interval.fromNow

  override def activity: String = s"training ${fit.rounds} rounds"

  override def begin(): Work = {
    progress = new Progress(fit, interval, checkpoints.round)
    fit.enter(FitProgress.Reading)
    Boosting(source, recipe, checkpoints.resume)
  }

  override def answer[R](note: Note[R], workers: Int): R = note match {
    case Loaded => progress.loaded(workers)
    case prepared: Prepared => progress.prepared(prepared, workers)
    case reached: Reached => fit.reach(reached.round, reached.metrics)
    case report: Report =>
      report.checkpoint.foreach(checkpoints.offer(report.round, _))
      progress.reported(report, workers)
    case other => throw new IllegalArgumentException(s"$other is not about a fit")
  }

  override def tick(): Unit = {
    bar.draw()
    checkpoints.flush()
    if (nextAnnouncement.isOverdue()) progress.takeNews().foreach { text =>
      Jobs.announce(context, text)
      nextAnnouncement = interval.fromNow
    }
  }

  override def achieved: Int = checkpoints.round
}
