package emberwood.spark

import emberwood.core.{Manifest, Task}
import emberwood.spark.team.Supply
import org.apache.spark.Dependency

/** A data set that has been binned. Its parts are the pieces that workers share. */
private[spark] trait PartSupply extends Supply {
  protected def manifest: Manifest

  def source(task: Task): Source

  override def stage(): IndexedSeq[Long] = PartSupply.sizes(manifest)

  /** As floats would take, so that a fit gets about as many workers as it would from rows. */
  override def bytes: Long = PartSupply.sizes(manifest).sum * java.lang.Float.BYTES

  override def dependencies: Seq[Dependency[_]] = Nil
}

private[spark] object PartSupply {
  def sizes(manifest: Manifest): IndexedSeq[Long] =
    IndexedSeq.tabulate(manifest.partNames.size)(manifest.partBytes)
}
