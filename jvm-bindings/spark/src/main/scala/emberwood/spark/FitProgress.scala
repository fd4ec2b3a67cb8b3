package emberwood.spark

import com.fasterxml.jackson.databind.ObjectMapper

import java.util.concurrent.ConcurrentSkipListMap
import java.util.concurrent.atomic.AtomicLong
import scala.concurrent.duration._
import scala.jdk.CollectionConverters._

/** How far a running fit has come. The driver's threads update it, and any thread may read it. */
final private[spark] class FitProgress private (val id: Long, val uid: String, val rounds: Int)
    extends AutoCloseable {
  import FitProgress._

  private var current = State(Reading, 0, None, Nil, 0)
  private var start = (0, Deadline.now)

  def state: State = synchronized(current)

  /** Also after a lost worker. */
  def enter(phase: String): Unit = synchronized { current = current.copy(phase = phase, left = None) }

  def startRounds(round: Int): Unit = synchronized {
    start = (round, Deadline.now)
    current = current.copy(phase = Training, round = round)
  }

  /** Without metrics, the earlier ones stay. */
  def reach(round: Int, metrics: Seq[(String, Double)]): Unit = synchronized {
    val (first, since) = start
    if (current.phase == Training && round > current.round) {
      val left = (Deadline.now - since) * ((rounds - round).toDouble / (round - first))
      current = current.copy(round = round, left = Some(left))
      if (metrics.nonEmpty) current = current.copy(metrics = metrics, metricsRound = round)
    }
  }

  def isOldest: Boolean = running.headMap(id).isEmpty

  override def close(): Unit = running.remove(id)
}

/** The fits that are running in this JVM, for progress bars to poll. */
object FitProgress {
  private[spark] val Reading = "reading"
  private[spark] val Binning = "binning"
  private[spark] val Training = "training"

  final private[spark] case class State(
      phase: String,
      round: Int,
      left: Option[Duration],
      metrics: Seq[(String, Double)],
      metricsRound: Int
  )

  private val ids = new AtomicLong
  private val running = new ConcurrentSkipListMap[Long, FitProgress]
  private lazy val json = new ObjectMapper

  /**
   * A JSON array, oldest first, of the fits of the estimator with this uid and of its copies, or of all fits
   * if it is empty. Each has `id`, `uid`, `phase`, `round`, `rounds`, `secondsLeft`, and the `metrics` as of
   * `metricsRound`.
   */
  def runningJson(uid: String): String = {
    val fits = json.createArrayNode()
    for (fit <- running.values.asScala if uid.isEmpty || fit.uid == uid) {
      val (state, entry) = (fit.state, fits.addObject())
      entry.put("id", fit.id).put("uid", fit.uid).put("phase", state.phase)
      entry.put("round", state.round).put("rounds", fit.rounds).putNull("secondsLeft")
      state.left.foreach(left => entry.put("secondsLeft", left.toUnit(SECONDS)))
      val metrics = entry.put("metricsRound", state.metricsRound).putObject("metrics")
      for ((name, value) <- state.metrics if value.isFinite) metrics.put(name, value)
    }
    fits.toString
  }

  /** It is listed until it is closed. */
  private[spark] def open(uid: String, rounds: Int): FitProgress = {
    val fit = new FitProgress(ids.incrementAndGet(), uid, rounds)
    running.put(fit.id, fit)
    fit
  }
}
