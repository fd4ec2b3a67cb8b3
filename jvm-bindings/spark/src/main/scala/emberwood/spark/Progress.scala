package emberwood.spark

import emberwood.spark.Boosting.{Prepared, Report, Standing}

import java.util.Locale
import java.util.concurrent.atomic.AtomicReference
import scala.collection.mutable
import scala.concurrent.duration._

/** Joins what the workers of one team say into lines for the log, about one in each `interval`. */
final private[spark] class Progress(fit: FitProgress, interval: FiniteDuration, expectedRound: Int) {
  private val loading = new Loading
  private val numRounds = fit.rounds
  private val news = new AtomicReference(Option.empty[String])
  private val devices = mutable.Buffer.empty[String]
  private val standings = mutable.Buffer.empty[Standing]
  private var lastRound = 0
  private var lastTime = Deadline.now
  private var perRound: Duration = Duration.Zero

  /** The latest line about the rounds, once. Any thread may ask. */
  def takeNews(): Option[String] = news.getAndSet(None)

  def loaded(workers: Int): Unit = if (loading.add(workers)) fit.enter(FitProgress.Binning)

  def prepared(note: Prepared, workers: Int): Unit = {
    if (devices.isEmpty) {
      startTiming(note.round)
      fit.startRounds(note.round)
    }
    devices += note.device
    if (devices.size == workers) {
      if (note.round < expectedRound) {
        SparkLog.warn(
          s"the input gave other rows when it was read again, so $expectedRound rounds are dropped; " +
            "save a DataFrame that is not deterministic before training on it"
        )
      }
      val kinds =
        devices.groupBy(identity).toSeq.sortBy(_._1).map { case (name, all) => s"${all.size} on $name" }
      SparkLog.info(s"${Progress.count(workers)} (${kinds.mkString(", ")}) with ${note.round} rounds done")
    }
  }

  /** No worker can finish a later round before all have reported this one. Returns the next to report. */
  def reported(report: Report, workers: Int): Int = {
    if (standings.isEmpty) {
      perRound = (Deadline.now - lastTime).max(1.nano) / (report.round - lastRound).toDouble
      startTiming(report.round)
    }
    standings += report.standing
    if (standings.size == workers) {
      val left = Progress.spell(perRound * (numRounds - report.round).toDouble)
      val values = metrics.map { case (name, value) => "%s %.6g, ".formatLocal(Locale.ROOT, name, value) }
      val line = s"round ${report.round} of $numRounds, ${values.mkString}$left left"
      fit.reach(report.round, metrics)
      standings.clear()
      news.set(Some(line))
      SparkLog.info(line)
    }
    (report.round + (interval / perRound).max(1)).min(numRounds.toDouble).toInt
  }

  /** Recorded metrics are the same on all workers. A loss that is no sum over workers is left out. */
  private def metrics: Seq[(String, Double)] = standings.head.getOrElse {
    val loss = standings.flatMap(_.left.toOption).reduce(_.plus(_))
    Option.when(loss.value.isPresent)(s"training ${loss.name}" -> loss.value.getAsDouble).toSeq
  }

  private def startTiming(round: Int): Unit = {
    lastRound = round
    lastTime = Deadline.now
  }
}

/** Logs when the last worker of a team holds its rows. */
final private[spark] class Loading {
  private var loaded = 0

  /** Returns whether that was the last. */
  def add(workers: Int): Boolean = {
    loaded += 1
    if (loaded == workers) SparkLog.info(s"the rows are on ${Progress.count(workers)}; preparing bins")
    loaded == workers
  }
}

private object Progress {
  def count(workers: Int): String = if (workers == 1) "1 worker" else s"$workers workers"

  def spell(time: Duration): String =
    if (time < 2.minutes) s"${time.toSeconds} s"
    else if (time < 2.hours) s"${time.toMinutes} min"
    else s"${time.toHours} h ${time.toMinutes % 60} min"
}
