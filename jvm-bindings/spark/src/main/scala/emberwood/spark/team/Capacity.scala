package emberwood.spark.team

import emberwood.spark.SparkLog
import org.apache.spark.SparkContext
import org.apache.spark.resource.{ResourceProfile, ResourceProfileBuilder, TaskResourceRequests}
import org.apache.spark.sql.emberwood.Shim

/** How many workers the application has room for, and what their tasks ask of Spark. */
final private[spark] class Capacity(context: SparkContext, numWorkers: Option[Int], mayUseGpu: Boolean) {
  private val conf = context.getConf
  private val isDynamic = !context.isLocal && conf.getBoolean("spark.dynamicAllocation.enabled", false)
  private val executorGpus = if (mayUseGpu) conf.getInt("spark.executor.resource.gpu.amount", 0) else 0
  private val taskGpus = conf.getDouble("spark.task.resource.gpu.amount", 0)

  /**
   * Gives each task a whole GPU, whatever the application's other tasks get. With dynamic allocation Spark
   * would start new executors for it.
   */
  lazy val profile: Option[ResourceProfile] =
    Option.when(executorGpus > 0 && taskGpus != 1 && !isDynamic && !context.isLocal) {
      val requests = new TaskResourceRequests().cpus(conf.getInt("spark.task.cpus", 1)).resource("gpu", 1)
      new ResourceProfileBuilder().require(requests).build()
    }

  private def hasGpus: Boolean = executorGpus > 0 && (taskGpus > 0 || profile.nonEmpty)

  /** One for each executor, or for each GPU. */
  private def places: Int = Shim.executors(context) * (if (hasGpus) executorGpus else 1)

  private def slots: Int = if (hasGpus) Shim.slots(context).min(places) else Shim.slots(context)

  /** Enough for even shares, also among executors that are yet to come. */
  def pieces: Int = numWorkers.getOrElse(places) match {
    case 1 if numWorkers.nonEmpty || context.isLocal => 1
    case workers => (16 * workers.min(Capacity.MostEvenShares)).max(200)
  }

  /** The tasks to start now, when the data is enough for `worthwhile` workers. */
  def tasks(worthwhile: Long): Int = numWorkers match {
    case None => places.min(slots).toLong.min(worthwhile).toInt.max(1)
    // Waiting tasks are what makes Spark ask for more executors.
    case Some(wanted) if isDynamic => wanted
    case Some(wanted) =>
      val room = slots.max(1)
      if (room < wanted)
        SparkLog.warn(s"numWorkers is $wanted, but the application has room for $room; the model is the same")
      wanted.min(room)
  }

  /** Unless the user chose the number, tasks that meet on one executor or GPU make one worker. */
  private[team] def distinct(arrivals: IndexedSeq[Arrival]): IndexedSeq[Arrival] =
    if (numWorkers.nonEmpty) arrivals
    else arrivals.distinctBy(arrival => (arrival.executor, arrival.gpu.filter(_ => hasGpus)))
}

private object Capacity {
  private val MostEvenShares = 1024
}
