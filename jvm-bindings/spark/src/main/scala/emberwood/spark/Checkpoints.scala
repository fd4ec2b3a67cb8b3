package emberwood.spark

import emberwood.core.{DiskException, Resume}
import org.apache.hadoop.conf.Configuration

import java.util.concurrent.atomic.AtomicReference

/** A fit's latest trees: on the driver for a lost worker, and at `path` for a lost driver. */
final private[spark] class Checkpoints(path: Option[String], conf: Configuration) {
  private val versions = path.map(new Versions(_, "checkpoint", conf))
  private val unwritten = new AtomicReference(Option.empty[Array[Byte]])

  @volatile private var latest: (Int, Option[Resume]) = 0 -> versions.flatMap { stored =>
    // A path that cannot be written should fail now, rather than protect nothing.
    stored.discard(stored.draft())
    stored.current.map { version =>
      SparkLog.info(s"resuming from $version")
      Resume.saved(stored.read(version))
    }
  }

  /** The rounds in the last checkpoint that this fit made. */
  def round: Int = latest._1

  def resume: Option[Resume] = latest._2

  /** Any thread may call it, and it does not wait for storage. */
  def offer(round: Int, bytes: Array[Byte]): Unit = {
    latest = (round, Some(Resume.recovery(bytes)))
    unwritten.set(Some(bytes))
  }

  def flush(): Unit = for (stored <- versions; bytes <- unwritten.getAndSet(None))
    orWarn(stored.commit(stored.draft(), bytes))

  /** For a fit that has finished, so that the path can serve the next. */
  def clear(): Unit = versions.foreach(stored => orWarn(stored.clear()))

  /** The trees are worth more than their backup. */
  private def orWarn(action: => Unit): Unit =
    try action
    catch { case error: DiskException => SparkLog.warn(s"checkpointPath: ${error.getMessage}") }
}
