package emberwood.spark

import emberwood.core.{
  DataException,
  DeviceException,
  NativeLibrary,
  OutOfMemoryException,
  ParameterException
}
import org.apache.spark.ml.evaluation.BinaryClassificationEvaluator
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.tuning.{CrossValidator, ParamGridBuilder}
import org.apache.spark.sql.functions.{col, rand, udf}
import org.apache.spark.{SparkConf, SparkException}
import org.scalatest.concurrent.Eventually.{eventually, timeout}
import org.scalatest.time.SpanSugar._

import scala.concurrent.Await

/** Parameters, scheduling and failures, in a JVM that has no GPU. */
class FitSuite extends SparkSuite {
  // The other suites use Java serialisation.
  override protected def conf: SparkConf =
    super.conf.set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")

  private def plain = classifier.setFeaturesCols(Features)

  test("the model does not depend on row order, partitions, batches or threads") {
    // Enough rows for several batches in a partition.
    val data = table(300000)
    val expected = plain.fit(data).toBytes
    val arrangements = Seq(
      data.repartition(7),
      data.coalesce(1),
      data.orderBy(rand(1)),
      data.where("id >= 100").union(data.where("id < 0")).union(data.where("id < 100").repartition(5)),
      data.drop("c").join(data.select("id", "c"), "id").limit(300000)
    )
    for (other <- arrangements) assert(plain.fit(other).toBytes.sameElements(expected))
    for (threads <- Seq(1, 3)) assert(plain.setNumThreads(threads).fit(data).toBytes.sameElements(expected))
  }

  test("the input is evaluated once") {
    val evaluated = spark.sparkContext.longAccumulator
    val counted = udf { (value: Double) => evaluated.add(1); value }.asNondeterministic()
    plain.fit(table().withColumn("a", counted(col("a"))))
    assert(evaluated.value == 2000)
  }

  test("the worker takes its executor's cores unless numThreads is set") {
    val cores = Runtime.getRuntime.availableProcessors.min(2)
    assert(logOf(plain.fit(table())).contains(s"$cores threads"))
    assert(logOf(plain.setNumThreads(3).fit(table())).contains("3 threads"))

    def granted(master: String, settings: (String, String)*) =
      Placements.executorCores(new SparkConf().setMaster(master).setAll(settings), 16)
    assert(Seq("local", "local[4]", "local[4,2]", "local[64]").map(granted(_)) == Seq(1, 4, 4, 16))
    assert(Seq("yarn", "spark://localhost:7077").map(granted(_)) == Seq(1, 16))
    assert(granted("yarn", "spark.executor.cores" -> "5") == 5)
  }

  test("setParams takes aliases, as numbers or as text") {
    val set =
      new EmberwoodRegressor().setParams(Map("eta" -> 1, "max_depth" -> "8", "seed" -> 5, "device" -> "cpu"))
    assert((set.getLearningRate, set.getMaxDepth, set.getSeed, set.getDevice) == ((1.0, 8, 5L, "cpu")))
    assert((set.getNumRounds, set.getMemoryBudget) == ((100, "auto")))
  }

  test("Java can chain the setters") {
    assert(accuracy(JavaUsage.classify(table())) > 0.95)
    assert(JavaUsage.regress(table()).where("abs(estimate - value) < 0.5").count() > 1900)
  }

  test("mistaken parameters are refused") {
    refused[ParameterException]("'max_dept'", "'maxDepth'")(plain.setParams(Map("max_dept" -> 8)))
    refused[ParameterException]("'maxBin'", "'1'")(plain.setMaxBin(1))
    val estimator = plain
    refused[ParameterException]("'device'", "'tpu'")(
      estimator.fit(table(), ParamMap(estimator.device -> "tpu"))
    )
    refused[ParameterException]("reg:squarederror")(plain.setObjective("reg:squarederror").fit(table()))
    refused[ParameterException]("featuresCol", "featuresCols")(plain.setFeaturesCol("a").fit(table()))
    refused[ParameterException]("'a'", "twice")(classifier.setFeaturesCols("a", "b", "a").fit(table()))
    refused[DataException]("'id'", "exists")(plain.setPredictionCol("id").fit(table()))
  }

  test("a small memoryBudget gives the typed exception, and the next fit works") {
    val error = refused[OutOfMemoryException]("host", "executor driver") {
      plain.setMemoryBudget("256k").fit(table(100000))
    }
    assert(error.getWorker == "executor driver at 127.0.0.1")
    assert((error.getDevice, error.getTotalBytes) == (("host", 256L << 10)))
    assert(error.getFreeBytes <= error.getTotalBytes && error.getRequestedBytes > error.getFreeBytes)
    assert(error.getStackTrace.exists(_.getClassName == getClass.getName))
    assert(plain.fit(table()).numTrees == 10)
  }

  test("without a GPU, cuda says what it found and needs, and auto logs why it uses the CPU") {
    refused[DeviceException]("found", "needs an NVIDIA GPU")(plain.setDevice("cuda").fit(table()))
    val log = logOf(plain.fit(table()))
    assert(log.contains("device=auto uses the CPU: found") && log.contains("training on cpu"))
  }

  test("a cancelled fit releases the native library's state in seconds") {
    val (context, before) = (spark.sparkContext, NativeLibrary.openHandles())
    val endless = tagged("endless")(plain.setNumRounds(1000000).fit(table(100000)))
    eventually(timeout(1.minute))(assert(nativeThreads(ProcessHandle.current) > 0))
    context.cancelJobsWithTag("endless")
    assert(intercept[SparkException](Await.result(endless, 1.minute)).getMessage.contains("cancelled"))
    eventually(timeout(10.seconds)) {
      assert(NativeLibrary.openHandles() <= before && nativeThreads(ProcessHandle.current) == 0)
    }
  }

  test("a cross-validator runs fits side by side") {
    val estimator = plain
    val best = new CrossValidator()
      .setEstimator(estimator)
      .setEstimatorParamMaps(new ParamGridBuilder().addGrid(estimator.numRounds, Array(1, 20)).build())
      .setEvaluator(new BinaryClassificationEvaluator())
      .setNumFolds(2)
      .setParallelism(2)
      .fit(table())
      .bestModel
    assert(best.asInstanceOf[EmberwoodClassificationModel].numTrees == 20)
  }
}
