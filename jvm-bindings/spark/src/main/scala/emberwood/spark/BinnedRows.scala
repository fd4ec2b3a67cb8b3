package emberwood.spark

import emberwood.core.{DatasetBuilder, Manifest, PeerException, Task, Trainer}
import emberwood.spark.team._
import org.apache.spark.sql.emberwood.Blocks

import scala.collection.mutable
import scala.jdk.CollectionConverters._
import scala.util.Try

/** The parts of a data set, kept by the executors that binned them. `numbers` has each part's block. */
final private[spark] class BinnedRows private (val manifest: Manifest, blocks: Blocks, numbers: Array[Int])
    extends AutoCloseable {

  def isWhole: Boolean = blocks.holds(numbers.length)

  def source(task: Task): Source = BinnedRows.Reading(blocks.access, numbers, manifest, task)

  override def close(): Unit = blocks.close()
}

private[spark] object BinnedRows {

  def write(job: TeamJob, supply: Supply, source: Source, recipe: Recipe): BinnedRows = {
    val supervisor = new Binning(job, source, recipe)
    try {
      val manifest = Manifest.fromBytes(job.run(supply, supervisor))
      val draft = supervisor.draft.get
      new BinnedRows(manifest, draft.blocks, manifest.partNames.asScala.map(draft.number).toArray)
    } catch {
      case error: Throwable =>
        Try(supervisor.discard()).failed.foreach(error.addSuppressed)
        throw error
    }
  }

  /** The answer is the block for the part. */
  final private case class Claim(part: String) extends Note[Int]

  /** The answer comes only while the driver still wants the blocks. */
  private case object Written extends Note[Unit]

  /** What one team writes. */
  final private class Draft(val blocks: Blocks) {
    private val numbers = mutable.Map.empty[String, Int]
    val loading = new Loading

    def number(part: String): Int = synchronized(numbers.getOrElseUpdate(part, numbers.size))
  }

  final private class Binning(job: TeamJob, source: Source, recipe: Recipe) extends Supervisor {
    @volatile var draft = Option.empty[Draft]

    override def activity: String = "preparing a data set"

    override def begin(): Work = {
      discard()
      draft = Some(new Draft(new Blocks(job.context, "Emberwood prepared data set")))
      Writing(source, recipe, draft.get.blocks.access)
    }

    override def answer[R](note: Note[R], workers: Int): R = note match {
      case Loaded => draft.get.loading.add(workers): Unit
      case claim: Claim => draft.get.number(claim.part)
      case Written => ()
      case other => throw new IllegalArgumentException(s"$other is not about preparing")
    }

    def discard(): Unit = draft.foreach(_.blocks.close())
  }

  /** A worker's part. The result is the manifest. */
  final private case class Writing(source: Source, recipe: Recipe, blocks: Blocks.Access) extends Work {
    override def run(member: Member): Array[Byte] = source.load(member, recipe) {
      _.saveDataset { (name, bytes) =>
        val number = member.tell(Claim(name))
        blocks.write(number, bytes)
        // A cancelled task may outlive the driver's request to delete the blocks.
        Try(member.tell(Written)).failed.foreach { error =>
          blocks.delete(number)
          throw error
        }
      }
    }
  }

  final private case class Reading(blocks: Blocks.Access, numbers: Array[Int], manifest: Manifest, task: Task)
      extends Source {
    override protected def builder: DatasetBuilder = Trainer.of(task, manifest)

    override protected def feed(trainer: Trainer, member: Member): Unit = for (index <- member.share) {
      val part = blocks.read(numbers(index))
      trainer.pushPart(
        index,
        part.getOrElse(throw new PeerException("a part of the prepared data set was lost"))
      )
    }
  }
}
