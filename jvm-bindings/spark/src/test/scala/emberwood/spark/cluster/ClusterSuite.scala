package emberwood.spark.cluster

import emberwood.core.{DataException, OutOfMemoryException}
import emberwood.spark.SparkSuite
import org.apache.spark.SparkConf
import org.apache.spark.ml.evaluation.BinaryClassificationEvaluator

import java.io.File
import java.nio.file.{Files, Path}

/**
 * An executor in a JVM of its own, which has Spark on its class path and gets the shipped jar as `--jars`
 * would send it. It can see the simulated GPU, but Spark does not assign that to it.
 */
class ClusterSuite extends SparkSuite {

  override protected def conf: SparkConf = {
    Files.createDirectories(Path.of(sys.env("SPARK_HOME"), "jars"))
    val libraries = sys.props("java.class.path").split(File.pathSeparator).filter { entry =>
      entry.endsWith(".jar") && !Path.of(entry).getFileName.toString.startsWith("emberwood")
    }
    super.conf
      .setMaster("local-cluster[1,2,1024]")
      .setJars(Seq(sys.props("emberwood.jar")))
      .set("spark.executor.extraClassPath", libraries.mkString(File.pathSeparator))
      .set("spark.executor.extraJavaOptions", "-Xcheck:jni -XX:TieredStopAtLevel=1")
  }

  private def plain = classifier.setFeaturesCols(Features)

  test("an executor trains and scores, on either device") {
    val model = classifier.fit(assembled(table()))
    assert(new BinaryClassificationEvaluator().evaluate(model.transform(assembled(table()))) > 0.99)
    assert(plain.setDevice("cuda").fit(table()).toBytes.sameElements(model.toBytes))
  }

  test("an executor's error arrives as itself") {
    refused[DataException]("'value'")(plain.setLabelCol("value").fit(table()))
    val error = refused[OutOfMemoryException]("cuda:0") {
      plain.setDevice("cuda").setDeviceMemoryBudget("1k").fit(table())
    }
    assert(error.getWorker == "executor 0 at 127.0.0.1")
  }

  test("auto leaves a GPU alone that Spark did not assign") {
    plain.fit(table())
    val log = Path.of(sys.env("SPARK_HOME"), "work", spark.sparkContext.applicationId, "0", "stderr")
    assert(Files.readString(log).contains("INFO emberwood: device=auto uses the CPU: no GPU was assigned"))
  }
}
