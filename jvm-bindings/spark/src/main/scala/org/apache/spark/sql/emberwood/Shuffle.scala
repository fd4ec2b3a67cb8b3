package org.apache.spark.sql.emberwood

import org.apache.spark._
import org.apache.spark.rdd.{RDD, ShuffledRDD}
import org.apache.spark.shuffle.ShuffleHandle

/** A shuffle of byte arrays into numbered buckets, whose readers choose their buckets once they are running. */
final class Shuffle(keyed: RDD[(Int, Array[Byte])], buckets: Int) extends AutoCloseable {
  private val context = keyed.sparkContext

  val dependency: ShuffleDependency[Int, Array[Byte], Array[Byte]] =
    new ShuffledRDD[Int, Array[Byte], Array[Byte]](keyed, new HashPartitioner(buckets)).dependencies.head
      .asInstanceOf[ShuffleDependency[Int, Array[Byte], Array[Byte]]]

  /** Runs the tasks whose output is missing. None if there are no tasks at all. */
  def write(): Option[FutureAction[Shuffle.Statistics]] =
    if (keyed.getNumPartitions > 0) Some(context.submitMapStage(dependency)) else None

  def reader: Shuffle.Reader = new Shuffle.Reader(dependency.shuffleHandle)

  /** Deletes the files now, where Spark would wait for a garbage collection. No job may be using them. */
  override def close(): Unit =
    if (!context.isStopped)
      context.cleaner.foreach(_.doCleanupShuffle(dependency.shuffleId, blocking = false))
}

object Shuffle {
  type Statistics = MapOutputStatistics

  def bucketBytes(statistics: Statistics): IndexedSeq[Long] = statistics.bytesByPartitionId.toIndexedSeq

  final class Reader private[Shuffle] (handle: ShuffleHandle) extends Serializable {
    def read(buckets: Range, task: TaskContext): Iterator[Array[Byte]] = {
      val metrics = task.taskMetrics().createTempShuffleReadMetrics()
      val manager = SparkEnv.get.shuffleManager
      manager.getReader[Int, Array[Byte]](handle, buckets.start, buckets.end, task, metrics).read().map(_._2)
    }
  }
}
