package emberwood.spark.cluster

import emberwood.spark.{EmberwoodClassifier, SparkSuite}
import org.apache.spark.SparkConf
import org.apache.spark.sql.DataFrame
import org.scalatest.concurrent.Eventually.{eventually, interval, timeout}
import org.scalatest.time.SpanSugar._

import java.io.File
import java.nio.file.{Files, Path}
import scala.jdk.CollectionConverters._
import scala.util.{Try, Using}

/**
 * Executors in JVMs of their own, which have Spark and the tests on their class path and get the shipped jar
 * as `--jars` would send it. They can see the simulated GPU.
 */
abstract class ClusterSuite(executors: Int, cores: Int) extends SparkSuite {

  override protected def conf: SparkConf = {
    Files.createDirectories(Path.of(sys.env("SPARK_HOME"), "jars"))
    val libraries = sys.props("java.class.path").split(File.pathSeparator).filter { entry =>
      entry.endsWith("test-classes") ||
      entry.endsWith(".jar") && !Path.of(entry).getFileName.toString.startsWith("emberwood")
    }
    // The tests' own settings would silence the logs that they read.
    val logging = "-Dlog4j2.configurationFile=classpath:org/apache/spark/log4j2-defaults.properties"
    super.conf
      .setMaster(s"local-cluster[$executors,$cores,1024]")
      .setJars(Seq(sys.props("emberwood.jar")))
      .set("spark.executor.extraClassPath", libraries.mkString(File.pathSeparator))
      .set(
        "spark.executor.extraJavaOptions",
        s"-Xcheck:jni -XX:TieredStopAtLevel=1 -XX:+UseSerialGC $logging"
      )
      // A busy machine must not change how many workers a test gets.
      .set("spark.emberwood.gatherTimeout", "2min")
  }

  override protected def partitions: Int = 6

  protected def plain: EmberwoodClassifier = classifier.setFeaturesCols(Features)

  /** Every kind of sampling, for [[duplicated]]. */
  protected def sampling: EmberwoodClassifier =
    plain
      .setSubsample(0.5)
      .setColsampleBytree(0.9)
      .setColsampleBylevel(0.9)
      .setColsampleBynode(0.7)
      .setSeed(3)

  /** A few hundred distinct rows, each in every partition. */
  protected def duplicated: DataFrame =
    table(6000).selectExpr("id", "round(a * 3) as a", "round(b * 3) as b", "round(c * 2) as c", "label")

  /** Checks that the fit runs on that many workers, and returns the model's bytes. */
  protected def fitOn(workers: Int, estimator: EmberwoodClassifier, data: DataFrame): Seq[Byte] = {
    var bytes = Seq.empty[Byte]
    val log = logOf { bytes = estimator.fit(data).toBytes.toSeq }
    assert(log.contains(s"the rows are on $workers worker"), log)
    bytes
  }

  protected def awaitExecutors(): Unit = eventually(timeout(3.minutes), interval(200.millis)) {
    // The driver is listed too.
    assert(spark.sparkContext.statusTracker.getExecutorInfos.length == executors + 1)
  }

  /** The cluster's workers run in this JVM, so the executors are its children. */
  protected def executorProcesses: Seq[ProcessHandle] =
    ProcessHandle.current.children.iterator.asScala.toList.filter { child =>
      // One that was killed may be gone by now.
      Try(Files.readString(Path.of(s"/proc/${child.pid}/cmdline"))).toOption
        .exists(_.contains(spark.sparkContext.applicationId))
    }

  protected def kill(process: ProcessHandle): Unit = {
    process.destroyForcibly()
    process.onExit.get()
  }

  protected def shuffleFiles: Set[Path] = {
    val folders = executorLogs.flatMap("Created local directory at (\\S+)".r.findAllMatchIn).map(_.group(1))
    // Unlike a walk, this does not mind files that are being deleted.
    val files = folders.flatMap(new File(_).listFiles).flatMap(_.listFiles)
    files.filter(_.getName.startsWith("shuffle_")).map(_.toPath).toSet
  }

  protected def executorLogs: Seq[String] = {
    val work = Path.of(sys.env("SPARK_HOME"), "work", spark.sparkContext.applicationId)
    Using
      .resource(Files.list(work))(_.iterator.asScala.toList)
      .map(log => Files.readString(log.resolve("stderr")))
  }
}
