package emberwood.spark

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path

import java.io.IOException
import java.util.UUID
import scala.util.control.NonFatal

/**
 * Replaces something at a Hadoop path so that the old or the new version is whole at every moment, even where
 * a rename is a copy. Each version is a numbered folder, which counts once it has its `marker` file. Nothing
 * else under `root` is touched.
 */
final private[spark] class Versions(root: String, marker: String, conf: Configuration) {
  private val files = HadoopFiles.orFail("open", root)(new Path(root).getFileSystem(conf))
  private val home = files.makeQualified(new Path(root))
  private val Name = s"$marker-(\\d{1,18})-[0-9a-f-]{36}".r

  /** The folder of the latest whole version. */
  def current: Option[Path] = HadoopFiles.orFail("read", root) {
    folders.map(_._2).findLast(folder => files.exists(new Path(folder, marker)))
  }

  def read(version: Path): Array[Byte] = HadoopFiles.read(new Path(version, marker), conf)

  /** Makes an empty folder for a version that is later than all the others. */
  def draft(): Path = HadoopFiles.orFail("write", root) {
    val folder = new Path(home, s"$marker-${folders.lastOption.fold(1L)(_._1 + 1)}-${UUID.randomUUID}")
    if (!files.mkdirs(folder)) throw new IOException("the folder cannot be made")
    folder
  }

  /** Makes a draft the current version, and deletes earlier versions and drafts. */
  def commit(draft: Path, content: Array[Byte]): Unit = {
    val partial = new Path(draft, s"$marker.partial")
    HadoopFiles.write(partial, content, conf)
    HadoopFiles.orFail("write", root) {
      if (!files.rename(partial, new Path(draft, marker)))
        throw new IOException(s"$partial cannot be renamed")
    }
    // This must not throw: the caller would discard the draft, which may be the only whole version by then.
    try {
      val all = folders.map(_._2)
      all.take(all.indexOf(draft)).foreach(discard)
    } catch { case NonFatal(error) => SparkLog.warn(s"older files are left at $root: ${error.getMessage}") }
  }

  def discard(version: Path): Unit = HadoopFiles.orFail("delete", version)(files.delete(version, true))

  def clear(): Unit = HadoopFiles.orFail("delete", root)(folders.map(_._2).foreach(discard))

  /** Oldest first. */
  private def folders: Seq[(Long, Path)] = {
    val children = if (files.exists(home)) files.listStatus(home).toSeq.map(_.getPath) else Nil
    val numbered = children.flatMap(path => Name.unapplySeq(path.getName).map(_.head.toLong -> path))
    numbered.sortBy { case (number, path) => (number, path.getName) }
  }
}
