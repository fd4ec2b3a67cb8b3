package emberwood.spark

import org.apache.spark.sql.SparkSession

import java.util.Locale

/** Draws a fit's progress on standard error, over Spark's own bar, which only shows that its task is running. */
final private[spark] class ConsoleBar(fit: FitProgress, isWanted: Boolean) extends AutoCloseable {
  private val width = sys.env.get("COLUMNS").flatMap(_.toIntOption).getOrElse(80) - 1
  private var isDrawn = false

  /** Of fits that run side by side, the oldest has the line. */
  def draw(): Unit = if (isWanted && fit.isOldest) {
    show(ConsoleBar.line(fit.state, fit.rounds, width))
    isDrawn = true
  }

  override def close(): Unit = if (isDrawn) show("")

  private def show(line: String): Unit = {
    System.err.print("\r" + line.padTo(width + 1, ' ') + "\r")
    System.err.flush()
  }
}

private[spark] object ConsoleBar {
  private val Setting = "spark.emberwood.consoleProgress"
  private val LeastTrack = 10

  /** The calling thread's local property comes first, then the session's setting, then Spark's own. */
  def isWanted(session: SparkSession): Boolean = {
    val context = session.sparkContext
    Option(context.getLocalProperty(Setting))
      .orElse(session.conf.getOption(Setting))
      .orElse(context.getConf.getOption("spark.ui.showConsoleProgress"))
      .exists(_.trim.equalsIgnoreCase("true"))
  }

  /** The metric that decides early stopping is the last. It gives way if the line is short. */
  def line(state: FitProgress.State, rounds: Int, width: Int): String =
    if (state.phase != FitProgress.Training) s"[Emberwood: ${state.phase} rows]".take(width)
    else {
      val head = s"[Round ${state.round.toString.reverse.padTo(rounds.toString.length, ' ').reverse}/$rounds "
      val age = if (state.metricsRound < state.round) s" in round ${state.metricsRound}" else ""
      val metric = state.metrics.lastOption.map { case (name, value) =>
        "%s %.4g%s".formatLocal(Locale.ROOT, name, value, age)
      }
      val left = state.left.map(time => s"${Progress.spell(time)} left").toSeq
      val tails = Seq(metric.toSeq ++ left, left).map(_.mkString(" ", ", ", "]"))
      val tail = tails.find(head.length + LeastTrack + _.length <= width).getOrElse(tails.last)
      val track = (width - head.length - tail.length).max(1)
      val done = ((track - 1).toLong * state.round / rounds.max(1)).toInt
      (head + ("=" * done + ">").padTo(track, ' ') + tail).take(width)
    }
}
