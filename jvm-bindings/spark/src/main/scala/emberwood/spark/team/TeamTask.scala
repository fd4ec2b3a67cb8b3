package emberwood.spark.team

import emberwood.core.{EmberwoodException, PeerException, Team}
import emberwood.spark.{Placements, SparkLog}
import org.apache.spark.TaskContext
import org.apache.spark.sql.emberwood.{Mailbox, Shim}

import java.net.InetSocketAddress
import java.time.Duration
import scala.annotation.tailrec
import scala.jdk.CollectionConverters._
import scala.util.{Try, Using}

/** A task's way into a team and out of it. `secret` is None if it is the job's only task. */
final private[team] case class TeamTask(
    mailbox: String,
    secret: Option[Array[Byte]],
    settings: TeamSettings,
    work: Work
) {

  /** Emberwood's own errors go to the driver and are not thrown, since Spark would retry and then wrap them. */
  def run(task: TaskContext): Unit = {
    SparkLog.install()
    val driver = new Driver(mailbox)
    val id = task.taskAttemptId()
    Using.Manager { use =>
      var team = Option.empty[Team]
      try {
        team = secret.map(secret => use(listen(secret)))
        val (executor, port) = (Placements.workerName, team.fold(0)(_.port))
        val arrival =
          Arrival(id, task.partitionId(), executor, Placements.assignedGpu(task), Shim.executorHost, port)
        for (seat <- awaitSeat(task, driver, arrival)) {
          val watch = use(new Watch(task, driver))
          val peers = team.filter(_ => seat.workers.size > 1)
          peers.foreach(join(_, seat, watch))
          val result = work.run(new Member(task, seat, peers, watch, driver))
          driver.ask(Done(id, Option.when(seat.rank == 0)(result)))
        }
      } catch {
        case error: Throwable =>
          val reason =
            s"the worker on ${Placements.workerName} failed: ${error.toString.linesIterator.next()}"
          // The driver hears first, so that it can tell this from the errors that it causes on other workers.
          val report = error match {
            case own: EmberwoodException => own
            case _ => new PeerException(reason)
          }
          val reported = Try(if (!task.isInterrupted()) driver.ask(Failed(id, report)))
          team.foreach(_.abort(reason))
          Shim.stopIfKilled(task)
          if ((report ne error) || reported.isFailure) throw error
      }
    }.get
  }

  private def listen(secret: Array[Byte]): Team =
    Team.listen(
      Shim.executorHost,
      settings.firstPort,
      settings.lastPort,
      secret,
      Duration.ofNanos(settings.silenceTimeout.toNanos)
    )

  private def join(team: Team, seat: Seat, watch: Watch): Unit = {
    watch.onStop(team.abort)
    team.join(seat.rank, seat.workers.map(worker => new InetSocketAddress(worker.host, worker.port)).asJava)
  }

  @tailrec private def awaitSeat(
      task: TaskContext,
      driver: Driver,
      arrival: Arrival,
      pauseMillis: Long = 5
  ): Option[Seat] = driver.ask(arrival) match {
    case seat: Seat => Some(seat)
    case Leave => None
    case Wait =>
      Shim.stopIfKilled(task)
      Thread.sleep(pauseMillis)
      awaitSeat(task, driver, arrival, (pauseMillis + pauseMillis / 4).min(500))
  }
}

final private[team] class Driver(mailbox: String) {
  private val call = Mailbox.connect(mailbox)

  def ask[R](message: Message[R]): R = Message.decode[R](call(Message.encode(message)))
}
