package emberwood.spark

import emberwood.core.Placement
import org.apache.spark.sql.emberwood.Shim
import org.apache.spark.{SparkConf, SparkEnv, TaskContext}

import scala.jdk.OptionConverters._

/** The cores and the GPU that Spark has given a task. */
private[spark] object Placements {

  /** The worker is alone in its stage, so it takes all of its executor's cores. */
  def forTraining(task: TaskContext): Placement =
    place(task, executorCores(SparkEnv.get.conf, Runtime.getRuntime.availableProcessors))

  /** Scoring runs on every slot, so each task keeps to its own cores. */
  def forScoring(task: TaskContext): Placement = place(task, task.cpus())

  def executorCores(conf: SparkConf, processors: Int): Int = {
    val master = conf.get("spark.master")
    // Unless told otherwise, a standalone executor gets its whole machine and any other gets one core.
    val granted =
      if (isLocal(master)) Shim.localCores(master)
      else conf.getInt("spark.executor.cores", if (master.startsWith("spark://")) processors else 1)
    granted.min(processors)
  }

  private def place(task: TaskContext, cores: Int): Placement = {
    val env = SparkEnv.get
    val assigned = task.resources().get("gpu").flatMap(_.addresses.headOption).flatMap(_.toIntOption)
    val gpu = assigned.orElse(Option.when(isLocal(env.conf.get("spark.master")))(0))
    new Placement(s"executor ${env.executorId} at ${Shim.executorHost}", cores, gpu.toJavaPrimitive)
  }

  private def isLocal(master: String): Boolean = master == "local" || master.startsWith("local[")
}
