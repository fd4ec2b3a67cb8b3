package emberwood.spark

import emberwood.core.{DiskException, Manifest}
import emberwood.spark.team._
import org.apache.hadoop.fs.Path
import org.apache.spark.util.SerializableConfiguration

import scala.collection.mutable
import scala.util.Try

/**
 * Saves a data set at `path`. Each team writes a folder of its own, which counts once the driver adds the
 * manifest.
 */
final private[spark] class DatasetSaver(job: TeamJob, path: String, overwrite: Boolean) {
  private val conf = new SerializableConfiguration(job.context.hadoopConfiguration)
  private val versions = SavedDataset.versions(path, conf.value)
  if (!overwrite && versions.current.nonEmpty)
    throw new DiskException(s"there is a data set at $path already; pass overwrite = true to replace it")

  def save(supply: Supply, source: Source, recipe: Recipe): Unit = {
    val drafts = mutable.Buffer.empty[Path]
    val supervisor = new Supervisor {
      @volatile private var loading = new Loading

      override def activity: String = s"saving a data set at $path"

      override def begin(): Work = {
        loading = new Loading
        drafts += versions.draft()
        DatasetSaver.Saving(source, recipe, drafts.last, conf)
      }

      override def answer[R](note: Note[R], workers: Int): R = note match {
        case Loaded => loading.add(workers): Unit
        case other => throw new IllegalArgumentException(s"$other is not about saving")
      }
    }
    try {
      val manifest = job.run(supply, supervisor)
      new SavedDataset(drafts.last, Manifest.fromBytes(manifest), conf)
        .checkParts("the path must be on a file system that the driver and the executors share")
      versions.commit(drafts.last, manifest)
    } catch {
      case error: Throwable =>
        Try(drafts.foreach(versions.discard)).failed.foreach(error.addSuppressed)
        throw error
    }
  }
}

private object DatasetSaver {

  /** A worker's part. The result is the manifest. */
  final private case class Saving(
      source: Source,
      recipe: Recipe,
      folder: Path,
      conf: SerializableConfiguration
  ) extends Work {
    override def run(member: Member): Array[Byte] = source.load(member, recipe) {
      _.saveDataset((name, bytes) => HadoopFiles.write(new Path(folder, name), bytes, conf.value))
    }
  }
}
