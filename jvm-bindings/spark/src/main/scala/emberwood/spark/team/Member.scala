package emberwood.spark.team

import emberwood.core.{Team, Trainer, TrainerBuilder}
import emberwood.spark.Placements
import org.apache.spark.TaskContext

import scala.jdk.CollectionConverters._

/** A task that has its place in a team. `team` is None if it is alone. */
final private[spark] class Member private[team] (
    val task: TaskContext,
    seat: Seat,
    team: Option[Team],
    watch: Watch,
    driver: Driver
) {
  def rank: Int = seat.rank

  /** Its pieces of the [[Supply]]. */
  def share: Range = seat.share

  /** A trainer with this worker's peers and resources, whose steps fail once the worker is to stop. */
  def open(builder: TrainerBuilder[_], parameters: Map[String, String]): Trainer = {
    val neighbours = seat.workers.count(_.executor == seat.workers(rank).executor)
    team.foreach(builder.team)
    builder.parameters(parameters.asJava)
    builder.placement(Placements.forTraining(task, neighbours))
    val trainer = builder.open()
    watch.onStop(trainer.abort)
    trainer
  }

  def tell[R](note: Note[R]): R = driver.ask(Tell(note, seat.workers.size))
}
