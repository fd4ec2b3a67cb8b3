package emberwood.spark.cluster

import org.apache.spark.{LocalHostName, SparkConf}

import java.nio.file.Files

/**
 * Two executors on IPv6 loopback, each with a GPU that the application's ordinary tasks do not ask for. One
 * is the simulator. The other is not there, so its worker falls back to the CPU.
 */
class MixedSuite extends ClusterSuite(executors = 2, cores = 1) {
  private val usualHost = LocalHostName.get

  override protected def conf: SparkConf = {
    val script = Files.writeString(
      folder.resolve("gpus.sh"),
      s"""#!/bin/sh
         |if mkdir "$folder/taken" 2>/dev/null; then gpu=0; else gpu=9; fi
         |printf '{"name": "gpu", "addresses": ["%s"]}' $$gpu
         |""".stripMargin
    )
    script.toFile.setExecutable(true)
    super.conf
      .set("spark.driver.host", "[::1]")
      .set("spark.worker.resource.gpu.amount", "1")
      .set("spark.worker.resource.gpu.discoveryScript", script.toString)
      .set("spark.executor.resource.gpu.amount", "1")
      .set("spark.emberwood.minBytesPerWorker", "1")
  }

  override protected def beforeAll(): Unit = {
    LocalHostName.set("[::1]")
    awaitExecutors()
  }

  override protected def afterAll(): Unit =
    try super.afterAll()
    finally LocalHostName.set(usualHost)

  test("a CPU worker and a GPU worker give the model of one CPU, over IPv6") {
    assert(spark.sparkContext.statusTracker.getExecutorInfos.forall(_.host.contains("::1")))
    for ((estimator, data) <- Seq(plain -> table(), sampling -> duplicated)) {
      var mixed = Seq.empty[Byte]
      val log = logOf { mixed = estimator.fit(data).toBytes.toSeq }
      assert(log.contains("2 workers (1 on cpu, 1 on cuda:0"), log)
      assert(mixed == fitOn(1, estimator.setDevice("cpu").setNumWorkers(1), data))
    }
  }

  test("three workers on two slots run as two, and say so") {
    val estimator = plain.setDevice("cpu")
    val alone = fitOn(1, estimator.setNumWorkers(1), table())
    val log = logOf(assert(estimator.setNumWorkers(3).fit(table()).toBytes.toSeq == alone))
    assert(
      log.contains("numWorkers is 3, but the application has room for 2") && log.contains("2 on cpu"),
      log
    )
  }
}
