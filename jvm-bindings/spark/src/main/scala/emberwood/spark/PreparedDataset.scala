package emberwood.spark

import emberwood.core.{Manifest, Task}
import org.apache.spark.sql.SparkSession

/**
 * Rows that an estimator's `prepare` has sketched and binned, for any number of fits, also side by side. The
 * bins are on the executors' disks until it is closed. If an executor is lost, the next fit bins the
 * DataFrame again.
 *
 * {{{
 * val models = Using.resource(estimator.prepare(train)) { prepared =>
 *   Seq(4, 8).map(estimator.setMaxDepth(_).fit(prepared))
 * }
 * }}}
 */
final class PreparedDataset private[spark] (
    private[spark] val session: SparkSession,
    private[spark] val frozen: Frozen,
    bin: () => BinnedRows
) extends AutoCloseable {
  @volatile private var binned = bin()
  @volatile private var closed = false

  /** With the validation rows. */
  def rows: Long = binned.manifest.rows

  /** The disk that it takes, on all executors together. */
  def bytes: Long = PartSupply.sizes(binned.manifest).sum

  def isClosed: Boolean = closed

  /** Deletes the bins. A fit that has not yet read them fails. */
  override def close(): Unit = synchronized {
    closed = true
    binned.close()
  }

  override def toString: String =
    s"PreparedDataset: rows=$rows, bytes=$bytes${if (closed) ", closed" else ""}"

  private def whole(): BinnedRows = synchronized {
    if (closed) throw new IllegalStateException("this prepared data set has been closed")
    if (!binned.isWhole) {
      SparkLog.warn(
        "a part of the prepared data set was lost with its executor, so its rows are binned again"
      )
      binned.close()
      binned = bin()
    }
    binned
  }
}

private[spark] object PreparedDataset {

  /** One fit's view, which changes only between its attempts. */
  final class Parts(prepared: PreparedDataset) extends PartSupply {
    private var staged = prepared.binned

    override protected def manifest: Manifest = staged.manifest

    override def stage(): IndexedSeq[Long] = {
      staged = prepared.whole()
      super.stage()
    }

    override def source(task: Task): Source = staged.source(task)
  }
}
