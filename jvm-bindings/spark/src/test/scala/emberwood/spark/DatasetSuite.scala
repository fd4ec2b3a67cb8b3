package emberwood.spark

import emberwood.core.{DataException, DiskException, ParameterException}
import org.apache.spark.sql.functions.expr
import org.apache.spark.SparkConf

import java.nio.file.{Files, Path}
import java.security.MessageDigest
import java.util.UUID
import scala.jdk.CollectionConverters._
import scala.util.Using

/** Rows that are binned once and trained on again. */
class DatasetSuite extends SparkSuite {

  // Hadoop's own checksums of local files would find damage before Emberwood's do.
  override protected def conf: SparkConf =
    super.conf.set("spark.hadoop.fs.noswap.impl", classOf[NoSwapFileSystem].getName)

  private def plain = classifier.setFeaturesCols(Features)

  private def uri(path: Path) = s"noswap:$path"

  private def saved(name: String): Path = {
    val path = folder.resolve(name)
    plain.saveDataset(table(), uri(path))
    path
  }

  private def files(path: Path): Seq[Path] =
    Using.resource(Files.walk(path))(_.iterator.asScala.toSeq.sorted)

  private def fitted(path: Path) = plain.fitDataset(spark, uri(path)).toBytes.toSeq

  private lazy val expected = plain.fit(table()).toBytes.toSeq

  test("a saved data set gives the model of its rows, with other parameters too") {
    val path = saved("plain")
    assert(fitted(path) == expected)
    def other = plain.setMaxDepth(7).setSubsample(0.5).setNumWorkers(2)
    val model = other.fitDataset(spark, uri(path))
    assert(model.toBytes.sameElements(other.fit(table()).toBytes))
    assert(accuracy(model.transform(table())) > 0.95)
  }

  test("weights, a missing marker and maxBin are saved with a regressor's rows") {
    val data = assembled(table().withColumn("a", expr("if(id % 5 = 0, -9, a)")))
    val (saver, path) =
      (regressor.setWeightCol("id").setMissing(-9).setMaxBin(16), folder.resolve("weighted").toString)
    saver.saveDataset(data, path)
    assert(regressor.fitDataset(spark, path).toBytes.sameElements(saver.fit(data).toBytes))
    refused[ParameterException]("'maxBin'", "16")(regressor.setMaxBin(32).fitDataset(spark, path))
    refused[ParameterException]("'missing'", "-9")(regressor.setMissing(0).fitDataset(spark, path))
    refused[ParameterException]("regressor")(classifier.fitDataset(spark, path))
  }

  test("an overwrite must be asked for, and one that is interrupted damages nothing") {
    val path = saved("replaced")
    val (before, other) = (files(path), table(500))
    refused[DiskException]("overwrite")(plain.saveDataset(other, uri(path)))
    refused[DataException]("'value'")(
      plain.setLabelCol("value").saveDataset(other, uri(path), overwrite = true)
    )
    cancelledAt("preparing bins", assert(files(path) != before))(
      plain.saveDataset(other, uri(path), overwrite = true)
    )
    assert(fitted(path) == expected)

    // What a driver that died would leave.
    val abandoned = Files.createDirectory(path.resolve(s"manifest-7-${UUID.randomUUID}"))
    Files.writeString(abandoned.resolve("manifest.partial"), "half")
    assert(fitted(path) == expected)

    plain.saveDataset(other, uri(path), overwrite = true)
    assert(fitted(path) == plain.fit(other).toBytes.toSeq && files(path).size == before.size)
  }

  test("missing, truncated, altered and newer files are refused") {
    val path = saved("damaged")
    val Seq(manifest, part) = files(path).filter(Files.isRegularFile(_)): @unchecked
    def changed(file: Path, parts: String*)(change: Array[Byte] => Array[Byte]): Unit = {
      val whole = Files.readAllBytes(file)
      Files.write(file, change(whole))
      refused[DataException](parts: _*)(fitted(path))
      Files.write(file, whole)
    }
    def flipped(at: Int)(bytes: Array[Byte]) = bytes.updated(at, (bytes(at) ^ 2).toByte)
    changed(part, part.getFileName.toString, "bytes where")(_.dropRight(1))
    changed(part, part.getFileName.toString)(flipped(1000))
    changed(manifest, "data set")(_.take(100))
    changed(manifest, "data set")(flipped(100))
    changed(manifest, "data set", "version 3") { bytes =>
      val body = flipped(8)(bytes).dropRight(32)
      body ++ MessageDigest.getInstance("SHA-256").digest(body)
    }
    assert(fitted(path) == expected)
    Files.delete(part)
    refused[DataException](part.getFileName.toString, "missing")(fitted(path))
    refused[DataException]("no saved data set")(fitted(folder.resolve("nowhere")))
  }
}
