package emberwood.spark.team

import org.apache.spark.Dependency

/** A team's input, in numbered pieces that are shared out once it is known which workers there are. */
private[spark] trait Supply {

  /** Makes sure that every piece can be read, after a lost executor too, and gives their relative sizes. */
  def stage(): IndexedSeq[Long]

  /** The size that decides how many workers are worthwhile. It is known after `stage`. */
  def bytes: Long

  def dependencies: Seq[Dependency[_]]
}

private[spark] object Supply {

  /** Consecutive pieces for each worker, of about equal size. A piece goes by where its middle lies. */
  def share(sizes: IndexedSeq[Long], workers: Int): IndexedSeq[Range] = {
    val middles = sizes.scanLeft(0L)(_ + _).zip(sizes).map { case (start, size) => start + size / 2.0 }
    val each = sizes.sum.toDouble / workers
    val starts = (0 until workers).map(rank => middles.count(_ < rank * each))
    starts.zip(starts.tail :+ sizes.size).map { case (start, end) => start until end }
  }
}
