package emberwood.spark

import emberwood.core.Placement
import org.apache.spark.sql.emberwood.Shim
import org.apache.spark.{SparkConf, SparkEnv, TaskContext}

import java.util.OptionalInt

/** The cores, the GPU, the memory and the disk that Spark has given a task. */
private[spark] object Placements {
  private val JvmOverheadMb = 384L

  /** The executor's cores are shared among the fit's `workers` on it, whatever slots they hold. */
  def forTraining(task: TaskContext, workers: Int): Placement =
    place(task, (executorCores(SparkEnv.get.conf, Runtime.getRuntime.availableProcessors) / workers).max(1))

  /** Scoring runs on every slot, so each task keeps to its own cores. */
  def forScoring(task: TaskContext): Placement = place(task, task.cpus())

  def workerName: String = s"executor ${SparkEnv.get.executorId} at ${Shim.executorHost}"

  def assignedGpu(task: TaskContext): Option[Int] =
    task.resources().get("gpu").flatMap(_.addresses.headOption).flatMap(_.toIntOption)

  def executorCores(conf: SparkConf, processors: Int): Int = {
    val master = conf.get("spark.master")
    // Unless told otherwise, a standalone executor gets its whole machine and any other gets one core.
    val granted =
      if (isLocal(master)) Shim.localCores(master)
      else conf.getInt("spark.executor.cores", if (master.startsWith("spark://")) processors else 1)
    granted.min(processors)
  }

  /** What Spark's settings leave an executor outside its heap, where they say. */
  def nativeMemory(conf: SparkConf): Option[Long] = {
    val master = conf.get("spark.master")
    if (conf.getBoolean("spark.memory.offHeap.enabled", defaultValue = false))
      Some(conf.getSizeAsBytes("spark.memory.offHeap.size"))
    else
      Option.when(master == "yarn" || master.startsWith("k8s://")) {
        val factor = conf.getDouble("spark.executor.memoryOverheadFactor", 0.1)
        val byFactor = (conf.getSizeAsMb("spark.executor.memory", "1g") * factor).toLong
        val default = byFactor.max(conf.getSizeAsMb("spark.executor.minMemoryOverhead", "384m"))
        val overhead = conf.getSizeAsMb("spark.executor.memoryOverhead", s"${default}m")
        // The container is killed beyond its overhead, and the JVM's own native memory comes out of that too.
        (overhead - JvmOverheadMb).max(overhead / 4) << 20
      }
  }

  private def place(task: TaskContext, cores: Int): Placement = {
    val env = SparkEnv.get
    val gpu = assignedGpu(task).orElse(Option.when(isLocal(env.conf.get("spark.master")))(0))
    val placement = new Placement(workerName, cores, gpu.fold(OptionalInt.empty)(OptionalInt.of))
      .withSpills(Shim.localFolder, env.conf.getBoolean("spark.io.encryption.enabled", defaultValue = false))
    nativeMemory(env.conf).fold(placement)(placement.withMemory)
  }

  private def isLocal(master: String): Boolean = master == "local" || master.startsWith("local[")
}
