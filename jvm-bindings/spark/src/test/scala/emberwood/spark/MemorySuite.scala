package emberwood.spark

import emberwood.core.{DataException, MemoryPlan, OutOfMemoryException}
import org.apache.spark.SparkConf
import org.apache.spark.sql.functions.{col, expr}

class MemorySuite extends SparkSuite {
  test("a table of ten times the budget trains, from disk, to the same model") {
    // 40,000 rows of 128 doubles are 39 MiB.
    val names = (0 until 128).map(index => s"f$index")
    val columns = names.zipWithIndex.map { case (name, index) => expr(s"sin(id * ${index + 1})").as(name) }
    val data = spark.range(40000).select(columns: _*).withColumn("label", col("f0") * col("f127"))
    def regressor = new EmberwoodRegressor().setFeaturesCols(names.toArray).setNumRounds(3)

    val expected = regressor.fit(data).toBytes
    val log = logOf(assert(regressor.setMemoryBudget("3900k").fit(data).toBytes.sameElements(expected)))
    assert(log.contains("of bins on disk"))
  }

  test("the plan can be had without data or a GPU") {
    val estimator = new EmberwoodClassifier().setDevice("cuda").setMaxDepth(8)
    val plan = estimator.memoryPlan(5000000, 1000, 2).toString
    info(plan)
    assert(plan.contains("4768.4 MiB of bins resident") && plan.contains("row state 152.6 MiB"))
    assert(estimator.setDeviceMemoryBudget("2g").memoryPlan(5000000, 1000, 2).binResidence == "host")
    refused[OutOfMemoryException]("the smallest plan")(
      new EmberwoodRegressor().setMemoryBudget("1g").memoryPlan(1e8.toLong, 10)
    )
    refused[DataException]("rows, not -1")(estimator.memoryPlan(-1, 1, 2))
  }

  test("the plan has its parts as data, and counts queries, labels and validation rows") {
    val onGpu = new EmberwoodClassifier().setDevice("cuda").memoryPlan(1 << 20, 8, 2)
    assert(onGpu.gpuBytes.get("bins") >> 20 == 8 && onGpu.diskBytes == 0)

    val rows = 1000000L
    def held(plan: MemoryPlan) = plan.hostBytes.get("labels, weights and cuts") / rows
    val plain = new EmberwoodRegressor().memoryPlan(rows, 8)
    assert(
      plain.gpuBytes.isEmpty && plain.peakHostBytes >= plain.hostBytes.values.stream.mapToLong(_.toLong).sum
    )
    assert(held(plain) == 4)
    assert(held(new EmberwoodRegressor().setLabelCols("x", "y", "z").memoryPlan(rows, 8)) == 12)
    assert(held(new EmberwoodRegressor().memoryPlan(rows, 8, validationRows = rows)) == 24)
    assert(held(new EmberwoodRanker().memoryPlan(rows, 8)) == 94)
  }

  test("the automatic budget follows Spark's settings") {
    def mebibytes(master: String, settings: (String, String)*) =
      Placements.nativeMemory(new SparkConf(false).setMaster(master).setAll(settings)).map(_ >> 20)

    assert(mebibytes("local[2]").isEmpty && mebibytes("spark://master:7077").isEmpty)
    val offHeap = Seq("spark.memory.offHeap.enabled" -> "true", "spark.memory.offHeap.size" -> "3g")
    assert(mebibytes("yarn", offHeap: _*).contains(3072L))
    assert(mebibytes("yarn").contains(96L))
    assert(mebibytes("yarn", "spark.executor.memory" -> "20g").contains(2048L - 384))
    assert(mebibytes("k8s://cluster", "spark.executor.memoryOverhead" -> "8192").contains(8192L - 384))
  }
}
