package emberwood.spark

import emberwood.core.NativeLibrary
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.FilePartition
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.functions.{col, expr, lit}
import org.apache.spark.sql.streaming.{DataStreamWriter, Trigger}
import org.apache.spark.sql.{DataFrame, Encoders, Row, SparkSession}

import java.nio.file.Files
import java.util.concurrent.atomic.AtomicLong

/** Scoring as one step of a larger query. */
class QuerySuite extends SparkSuite {
  private lazy val model = classifier.setFeaturesCols(Features).fit(table())
  private lazy val positives = model.transform(table()).where("prediction = 1").count()

  private lazy val days = written(table().withColumn("day", col("id") % 4).repartition(1), "day")

  private def written(data: DataFrame, partitionedBy: String*): String = {
    val path = Files.createTempDirectory(folder, "table").resolve("rows").toString
    data.write.partitionBy(partitionedBy: _*).parquet(path)
    path
  }

  private def stream(session: SparkSession): DataFrame =
    session.readStream.schema(spark.read.parquet(days).schema).option("maxFilesPerTrigger", 2L).parquet(days)

  private def drain(writer: DataStreamWriter[Row]): Unit = writer
    .option("checkpointLocation", Files.createTempDirectory(folder, "checkpoint").toString)
    .trigger(Trigger.AvailableNow())
    .start()
    .awaitTermination()

  test("a task that reads many partitions holds one predictor at a time") {
    val scored = model.transform(spark.createDataFrame(table().rdd.repartition(8), table().schema))
    val before = NativeLibrary.openHandles()
    val open = scored.coalesce(1).map(_ => NativeLibrary.openHandles())(Encoders.scalaInt).collect()
    assert(open.length == 2000)
    assert(open.max <= before + 1)
  }

  test("adaptive execution can follow the scoring of a cached table") {
    val cached = table().withColumn("a", col("a").cast("decimal(9,3)")).cache()
    val scored = model.transform(cached)
    for (query <- Seq(scored, scored.select("id"), scored.where("rand(1) < 2").select("id"))) {
      // With a link to a node that is not in the query, it would plan for ever.
      val logical = query.queryExecution.optimizedPlan
      val links = spark.sessionState.planner.plan(logical).next().flatMap(_.logicalLink)
      assert(links.filterNot(link => logical.exists(_ eq link)).isEmpty)
      assert(query.repartition(2).collect().length == 2000)
    }
    cached.unpersist()
  }

  test("each scored row knows the file that it came from") {
    // One task reads all the files, and batches end both inside a file and beyond it.
    val session = spark.newSession()
    session.conf.set("spark.sql.files.minPartitionNum", 1L)
    val rows = session.read.parquet(written(table(30000).withColumn("part", expr("id div 6000")), "part"))
    assert(rows.rdd.getNumPartitions == 1)
    def origins(data: DataFrame) = data
      .selectExpr("id", "input_file_name()", "input_file_block_start()", "input_file_block_length()")
      .collect()
    val expected = origins(rows)
    assert(expected.map(_.getString(1)).distinct.length > 4)
    val again = regressor.setFeaturesCols(Features).setPredictionCol("again").fit(table())
    for (scored <- Seq(model.transform(rows), again.transform(model.transform(rows)))) {
      val wrong = origins(scored).zipAll(expected, null, null).count { case (found, row) => found != row }
      assert(wrong == 0)
    }
  }

  test("other sessions can read a view of scored rows") {
    model.transform(table()).createOrReplaceGlobalTempView("scored")
    val queries = Seq(
      "select count(*) from global_temp.scored where prediction = 1",
      "select (select count(*) from global_temp.scored where prediction = 1)",
      "select count(*) from range(2000) where id in (select id from global_temp.scored where prediction = 1)"
    )
    for (query <- queries) assert(spark.newSession().sql(query).head().getLong(0) == positives)
  }

  test("a static frame can be joined to the rows that foreachBatch scores") {
    val (session, trained, found) = (spark.newSession(), model, new AtomicLong)
    val ids = session.range(2000)
    drain(stream(session).writeStream.foreachBatch { (batch: DataFrame, _: Long) =>
      found.addAndGet(ids.join(trained.transform(batch), "id").where("prediction = 1").count()): Unit
    })
    assert(found.get == positives)
  }

  test("a stream is scored like a table") {
    drain(model.transform(stream(spark)).where("day > 0").writeStream.format("memory").queryName("streamed"))
    val expected = model.transform(spark.read.parquet(days)).where("day > 0").orderBy("id").collect()
    assert(expected.length == 1500)
    assert(spark.table("streamed").orderBy("id").collect().sameElements(expected))
  }

  for ((version, v1Sources) <- Seq(1 -> "parquet", 2 -> ""))
    test(s"a filter on the input prunes the partitions of a V$version source") {
      val session = spark.newSession()
      session.conf.set("spark.sql.sources.useV1SourceList", v1Sources)
      val kept = model.transform(session.read.parquet(days)).where("day = 1 and prediction = 1")
      val files = kept.queryExecution.sparkPlan.collect {
        case scan: FileSourceScanExec =>
          scan.inputRDD.partitions.map(_.asInstanceOf[FilePartition].files.length.toLong).sum
        case scan: BatchScanExec =>
          scan.inputPartitions.map(_.asInstanceOf[FilePartition].files.length.toLong).sum
      }
      assert(files == Seq(1L))
      val expected =
        model
          .transform(table())
          .collect()
          .count(row => row.getLong(0) % 4 == 1 && row.getAs[Double]("prediction") == 1)
      assert(kept.count() == expected)
    }

  test("the scan reads only the features and the columns that the query keeps") {
    val scored = model.transform(spark.read.parquet(days))
    def read(query: DataFrame) = {
      val Seq(scan) = query.queryExecution.sparkPlan.collect { case scan: FileSourceScanExec =>
        scan
      }: @unchecked
      (scan.requiredSchema.fieldNames.toSeq, scan.metadata("PushedFilters"))
    }
    assert(read(scored.select("prediction"))._1 == Seq("a", "b", "c"))
    val (columns, filters) = read(scored.where("id > 5").select("label", "probability"))
    assert(columns == Seq("id", "a", "b", "c", "label") && filters.contains("GreaterThan(id,5)"))
    assert(!scored.select("id").queryExecution.sparkPlan.exists(_.isInstanceOf[ScoreExec]))
    assert(read(scored.select("id"))._1 == Seq("id"))
  }

  test("a random filter stays above scoring, and unwanted features are not carried") {
    val plan =
      model.transform(table()).where("rand() < a").select("id", "prediction").queryExecution.sparkPlan
    val Seq(score) = plan.collect { case score: ScoreExec => score }: @unchecked
    assert(plan.toString.contains("rand(") && !score.toString.contains("rand("))
    assert(!score.carried.exists(column => Set("b", "c")(column.name)))
  }

  test("a feature may be a constant") {
    val constant = table().withColumn("b", lit(0.25))
    assert(probabilities(model, constant) == probabilities(model, spark.read.parquet(written(constant))))
  }
}
