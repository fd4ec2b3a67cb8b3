package emberwood.spark.team

import emberwood.core.{EmberwoodException, PeerException, Team}
import emberwood.spark.SparkLog
import org.apache.spark._
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.emberwood.{Mailbox, Shim}

import java.security.SecureRandom
import scala.annotation.tailrec
import scala.util.Using

/**
 * Runs work on a team of tasks that talk to each other, and again on whoever is left if one is lost. Each
 * attempt is an ordinary job. A barrier stage would refuse dynamic allocation, wait for slots that may never
 * come, and take a second to exchange addresses.
 */
final private[spark] class TeamJob(
    val context: SparkContext,
    val settings: TeamSettings,
    val capacity: Capacity
) {

  def run(supply: Supply, supervisor: Supervisor): Array[Byte] = {
    @tailrec def retry(failures: Int, best: Int): Array[Byte] = attempt(supply, supervisor) match {
      case Right(result) => result
      case Left(lost: PeerException) =>
        val inRow = if (supervisor.achieved > best) 1 else failures + 1
        if (inRow >= settings.maxAttempts) {
          val advice =
            s"$inRow attempts in a row failed; check the executors' logs, and that they can reach " +
              "each other's ports (spark.emberwood.ports)"
          throw new PeerException(s"${lost.getMessage}\n$advice").initCause(lost)
        }
        SparkLog.warn(s"${lost.getMessage}; going on with the workers that are left")
        retry(inRow, best.max(supervisor.achieved))
      case Left(error) =>
        error.setStackTrace(error.getStackTrace ++ new Throwable().getStackTrace)
        throw error
    }
    retry(0, supervisor.achieved)
  }

  private def attempt(supply: Supply, supervisor: Supervisor): Either[EmberwoodException, Array[Byte]] = {
    val pieces = supply.stage()
    val tasks = capacity.tasks((supply.bytes / settings.bytesPerWorker).min(pieces.count(_ > 0).toLong))
    val roster = new Roster(tasks, settings.gatherTimeout, capacity)
    val attempt = new Attempt(roster, pieces, settings.silenceTimeout, supervisor)
    val mailbox =
      new Mailbox(context)(bytes => Message.encode(attempt.answer(Message.decode[Message[Any]](bytes))))
    Using.resource(mailbox) { _ =>
      val secret = Option.when(tasks > 1)(TeamJob.newSecret())
      val workers = new Workers(
        context,
        supply.dependencies,
        tasks,
        TeamTask(mailbox.name, secret, settings, supervisor.begin())
      )
      capacity.profile.foreach(workers.withResources)
      context.addSparkListener(attempt)
      try {
        val job = Jobs.described(context, supervisor.activity)(workers.countAsync())
        Jobs.await(job) {
          attempt.expire()
          supervisor.tick()
        }
      } catch {
        // Spark gave up on a task, or would not compute lost rows again within this job. A new job may do.
        case error: SparkException if Shim.isStageFailure(error) => attempt.abandon(error)
      } finally {
        context.removeSparkListener(attempt)
        supervisor.tick()
      }
    }
    attempt.outcome
  }
}

private object TeamJob {
  private def newSecret(): Array[Byte] = {
    val secret = new Array[Byte](Team.SECRET_BYTES)
    new SecureRandom().nextBytes(secret)
    secret
  }
}

/** Has no preferred locations, so Spark deals its tasks out one to each executor. */
final private class Workers(context: SparkContext, inputs: Seq[Dependency[_]], tasks: Int, work: TeamTask)
    extends RDD[Unit](context, inputs) {
  override protected def getPartitions: Array[Partition] = Array.tabulate(tasks)(Workers.Slot)

  override def compute(slot: Partition, task: TaskContext): Iterator[Unit] = Iterator.single(work.run(task))
}

private object Workers {
  final private case class Slot(index: Int) extends Partition
}
