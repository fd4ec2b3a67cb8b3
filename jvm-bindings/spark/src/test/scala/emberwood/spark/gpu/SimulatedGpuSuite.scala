package emberwood.spark.gpu

import emberwood.core.OutOfMemoryException
import emberwood.spark.{EmberwoodRanker, SparkSuite}
import org.apache.spark.sql.functions.expr

/** The build starts this JVM on the CUDA simulator, with little device memory. */
class SimulatedGpuSuite extends SparkSuite {
  private def plain = classifier.setFeaturesCols(Features)

  test("auto takes the GPU in local mode, and matches the CPU in training and scoring") {
    val data = table()
      .withColumn("label", expr("cast(a > 0 as int) + label"))
      .withColumn("c", expr("nullif(id % 5, 0)"))
    assert(logOf(plain.setNumRounds(0).fit(data)).contains("training on cuda:0"))
    val (gpu, cpu) = (plain.setDevice("cuda").fit(data), plain.setDevice("cpu").fit(data))
    assert(gpu.toBytes.sameElements(cpu.toBytes))
    assert(probabilities(gpu, data) == probabilities(cpu, data))
  }

  test("a ranker on categories gives the CPU's model, scores, leaves and SHAP values") {
    val data = table(600)
      .withColumn("shop", expr("concat('shop ', nullif(pmod(hash(id), 13), 0))"))
      .withColumn("query", expr("id div 12"))
      .withColumn("label", expr("label + 2 * cast(pmod(hash(id), 13) % 3 = 1 as int)"))
    def on(device: String) = {
      val ranker = new EmberwoodRanker().setFeaturesCols("a", "shop").setGroupCol("query").setDevice(device)
      val model =
        ranker.setNumRounds(3).setLeafPredictionCol("leaves").setContribPredictionCol("shap").fit(data)
      assert(model.treeText(0).startsWith("shop in {"))
      (model.toBytes.toSeq, model.transform(data).collect().toSeq)
    }
    val expected = on("cpu")
    assert(logOf(assert(on("cuda") == expected)).contains("training on cuda:0"))
  }

  test("the GPU saves and trains on a data set, and gives the CPU's model") {
    val path = folder.resolve("dataset").toString
    plain.setDevice("cuda").saveDataset(table(), path)
    val expected = plain.setDevice("cpu").fit(table()).toBytes
    for (device <- Seq("cuda", "cpu"))
      assert(plain.setDevice(device).fitDataset(spark, path).toBytes.sameElements(expected))
  }

  test("a fit that is too large throws the typed exception and leaks nothing") {
    val capacity = sys.env("EMBERWOOD_SIM_MEMORY").toLong
    // The sketch runs before the plan is refused, so the failure has device memory to give back.
    val large = table(capacity / 16)
    def figures() = {
      val error =
        refused[OutOfMemoryException]("cuda:0", "executor driver")(plain.setDevice("cuda").fit(large))
      info(error.getMessage)
      assert(error.getDevice.startsWith("cuda:0") && error.getPhase.nonEmpty && error.getPurpose.nonEmpty)
      assert(error.getTotalBytes == capacity)
      assert(error.getFreeBytes == capacity && error.getPhase == "planning")
      // Each row has 32 bytes of state and 8 of codes, and the rest is small.
      assert(error.getRequestedBytes / (capacity / 16) == 40)
      (error.getPhase, error.getPurpose, error.getFreeBytes, error.getRequestedBytes)
    }
    val first = figures()
    assert(plain.setDevice("cuda").fit(table()).numTrees == 10)
    assert(figures() == first)

    val log = logOf(plain.setNumRounds(1).fit(large))
    assert(log.contains("device=auto uses the CPU: out of memory") && log.contains("training on cpu"))
  }
}
