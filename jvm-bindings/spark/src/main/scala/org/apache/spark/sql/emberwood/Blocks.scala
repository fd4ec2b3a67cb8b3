package org.apache.spark.sql.emberwood

import org.apache.spark.storage.{BlockId, RDDBlockId, StorageLevel}
import org.apache.spark.{SparkContext, SparkEnv}

/**
 * Numbered byte arrays on the executors' disks, which any task can write or read. They count as a persisted
 * RDD, so Spark keeps their executors under dynamic allocation, and deletes them if this becomes garbage.
 */
final class Blocks(context: SparkContext, name: String) extends AutoCloseable {
  private val owner = context.emptyRDD[Array[Byte]].setName(name).persist(StorageLevel.DISK_ONLY)

  val access: Blocks.Access = new Blocks.Access(owner.id)

  /** Whether the first `count` are all on live executors. */
  def holds(count: Int): Boolean =
    context.env.blockManager.master.getLocations(Array.tabulate(count)(access.id)).forall(_.nonEmpty)

  override def close(): Unit = if (!context.isStopped) owner.unpersist(blocking = false)
}

object Blocks {

  /** For tasks. */
  final class Access private[Blocks] (owner: Int) extends Serializable {
    def write(number: Int, bytes: Array[Byte]): Unit =
      SparkEnv.get.blockManager.putSingle(id(number), bytes, StorageLevel.DISK_ONLY, tellMaster = true)

    /** Reading to the end is what closes the file and releases its lock. */
    def read(number: Int): Option[Array[Byte]] =
      SparkEnv.get.blockManager.get[Array[Byte]](id(number)).map(_.data.toList.head.asInstanceOf[Array[Byte]])

    /** Only one that this executor wrote. */
    def delete(number: Int): Unit = SparkEnv.get.blockManager.removeBlock(id(number), tellMaster = true)

    private[Blocks] def id(number: Int): BlockId = RDDBlockId(owner, number)
  }
}
