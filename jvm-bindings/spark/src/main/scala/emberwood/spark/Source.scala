package emberwood.spark

import emberwood.core.{Trainer, TrainerBuilder}
import emberwood.spark.team.{Member, Note}

import scala.util.Using

/** How a worker gets its share of the rows. */
private[spark] trait Source extends Serializable {
  protected def builder: TrainerBuilder[_]

  protected def feed(trainer: Trainer, member: Member): Unit

  /** Runs `use` on a trainer that holds the worker's rows. */
  final def load[T](member: Member, recipe: Recipe)(use: Trainer => T): T =
    Using.resource(recipe.open(builder, member)) { trainer =>
      feed(trainer, member)
      member.tell(Loaded)
      use(trainer)
    }
}

/** A worker holds its rows. */
private[spark] case object Loaded extends Note[Unit]
