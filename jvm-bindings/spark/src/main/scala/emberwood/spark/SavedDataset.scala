package emberwood.spark

import emberwood.core.{DataException, DatasetBuilder, Manifest, Task, Trainer}
import emberwood.spark.team.Member
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.util.SerializableConfiguration

import scala.jdk.CollectionConverters._

/** One version of a saved data set. */
final private[spark] class SavedDataset(
    folder: Path,
    override protected val manifest: Manifest,
    conf: SerializableConfiguration
) extends PartSupply {

  /** One listing, so that a missing or truncated part is found before any worker starts. */
  def checkParts(advice: String): Unit = {
    val listed = HadoopFiles.orFail("read", folder)(folder.getFileSystem(conf.value).listStatus(folder))
    val sizes = listed.map(file => file.getPath.getName -> file.getLen).toMap
    for ((name, expected) <- manifest.partNames.asScala.zip(stage()) if !sizes.get(name).contains(expected)) {
      val problem = sizes.get(name).fold("is missing")(size => s"has $size bytes where $expected were saved")
      throw new DataException(s"the data set's part ${new Path(folder, name)} $problem; $advice")
    }
  }

  override def source(task: Task): Source = SavedDataset.Parts(folder, manifest, task, conf)
}

private[spark] object SavedDataset {
  def versions(path: String, conf: Configuration): Versions = new Versions(path, "manifest", conf)

  def load(path: String, conf: Configuration): SavedDataset = {
    val stored = versions(path, conf)
    val folder = stored.current.getOrElse {
      throw new DataException(s"there is no saved data set at $path; write one with saveDataset")
    }
    val dataset =
      new SavedDataset(folder, Manifest.fromBytes(stored.read(folder)), new SerializableConfiguration(conf))
    dataset.checkParts("restore it, or save the data set again")
    dataset
  }

  final private case class Parts(
      folder: Path,
      manifest: Manifest,
      task: Task,
      conf: SerializableConfiguration
  ) extends Source {
    override protected def builder: DatasetBuilder = Trainer.of(task, manifest)

    override protected def feed(trainer: Trainer, member: Member): Unit = for (index <- member.share)
      trainer.pushPart(index, HadoopFiles.read(new Path(folder, manifest.partNames.get(index)), conf.value))
  }
}
