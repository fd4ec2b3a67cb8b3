package emberwood.spark.team

import emberwood.core.{EmberwoodException, PeerException}
import org.apache.spark.scheduler.{SparkListener, SparkListenerTaskEnd}
import org.apache.spark.{TaskFailedReason, TaskKilled}

import scala.collection.mutable
import scala.concurrent.duration.{Deadline, FiniteDuration}

/** The driver's record of one team: who is in it, who is still alive, and how it ended. */
final private[team] class Attempt(
    roster: Roster,
    pieces: IndexedSeq[Long],
    silenceTimeout: FiniteDuration,
    supervisor: Supervisor
) extends SparkListener {
  private val lastHeard = mutable.Map.empty[Long, Deadline]
  private val finished = mutable.Set.empty[Long]
  private val errors = mutable.Buffer.empty[EmberwoodException]
  private val losses = mutable.Buffer.empty[PeerException]
  private var result = Option.empty[Array[Byte]]
  private lazy val shares = Supply.share(pieces, roster.members.size)

  def answer[R](message: Message[R]): R = message match {
    case Tell(note, workers) => supervisor.answer(note, workers)
    case arrival: Arrival => synchronized(admit(arrival))
    case Beat(task) =>
      synchronized {
        lastHeard(task) = Deadline.now
        !hasFailed
      }
    case Done(task, sent) =>
      synchronized {
        finished += task
        result = result.orElse(sent)
      }
    case Failed(task, error) =>
      synchronized {
        // The trouble of a task that came too late, such as finding no free port, is not the team's.
        if (roster.members.isEmpty || roster.members.exists(_.task == task)) errors += error
        finished.add(task): Unit
      }
  }

  override def onTaskEnd(event: SparkListenerTaskEnd): Unit = synchronized {
    val task = event.taskInfo.taskId
    roster.depart(task)
    for (member <- running.find(_.task == task)) event.reason match {
      case killed: TaskKilled => lose(member, s"its task was killed (${killed.reason})")
      case failure: TaskFailedReason => lose(member, failure.toErrorString.linesIterator.next())
      case _ => lose(member, "its task ended")
    }
  }

  /** Spark's events can be dropped, and it takes longer to notice a frozen executor. */
  def expire(): Unit = synchronized {
    for (
      member <- running if (lastHeard.getOrElseUpdate(member.task, Deadline.now) + silenceTimeout).isOverdue()
    )
      lose(member, s"it was silent for $silenceTimeout")
  }

  def abandon(cause: Exception): Unit = synchronized {
    errors += new PeerException(cause.getMessage.linesIterator.next())
    errors.last.initCause(cause)
  }

  /** A failure makes every other worker fail too, so a peer's error counts only if nothing explains it. */
  def outcome: Either[EmberwoodException, Array[Byte]] = synchronized {
    val (echoes, causes) = errors.partition(_.isInstanceOf[PeerException])
    result.toRight(
      (causes ++ losses ++ echoes).headOption.getOrElse(new PeerException("no worker gave a result"))
    )
  }

  private def hasFailed: Boolean = errors.nonEmpty || losses.nonEmpty

  private def running: Seq[Arrival] = roster.members.filterNot(member => finished(member.task))

  private def lose(member: Arrival, reason: String): Unit = {
    finished += member.task
    losses += new PeerException(s"the worker on ${member.executor} was lost: $reason")
  }

  private def admit(arrival: Arrival): Admission =
    if (hasFailed) {
      finished += arrival.task
      Leave
    } else {
      roster.arrive(arrival)
      val rank = roster.members.indexWhere(_.task == arrival.task)
      if (rank >= 0) Seat(rank, roster.members, shares(rank))
      // If a speculative copy of a worker's task finished, Spark would kill the worker.
      else if (roster.members.isEmpty || running.exists(_.partition == arrival.partition)) Wait
      else Leave
    }
}
