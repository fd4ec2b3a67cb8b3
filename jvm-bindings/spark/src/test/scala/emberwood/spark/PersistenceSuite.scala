package emberwood.spark

import emberwood.core.ModelException
import org.apache.spark.ml.feature.VectorAssembler
import org.apache.spark.ml.linalg.Vectors
import org.apache.spark.ml.util.MLWriter
import org.apache.spark.ml.{Pipeline, PipelineModel}
import org.apache.spark.sql.functions.expr

import java.io.IOException
import java.nio.file.Files

/** Saving and loading. */
class PersistenceSuite extends SparkSuite {
  private lazy val small = regressor.setFeaturesCols(Features).setNumRounds(1).fit(table())

  private def place(): String = Files.createTempDirectory(folder, "saved").resolve("model").toString

  private def siblings(path: String): Seq[String] = new java.io.File(path).getParentFile.list().toSeq

  test("a model keeps its trees, labels and parameters") {
    val (data, path) = (table().withColumn("label", expr("if(label = 1, 'up', 'down')")), place())
    val model =
      classifier.setFeaturesCols(Features).setMissing(Double.NaN).fit(data).setThresholds(Array(0.2, 0.8))
    model.save(s"file:$path")
    val loaded = EmberwoodClassificationModel.load(path)
    assert(loaded.toBytes.sameElements(model.toBytes))
    assert((loaded.uid, loaded.getMaxDepth, loaded.labels) == ((model.uid, 4, Seq("down", "up"))))
    assert(loaded.transform(data).collect().sameElements(model.transform(data).collect()))
  }

  test("a pipeline can be saved before and after it is fitted") {
    val assembler = new VectorAssembler().setInputCols(Features).setOutputCol("features")
    val (unfitted, fitted) = (place(), place())
    new Pipeline().setStages(Array(assembler, regressor)).save(unfitted)
    Pipeline.load(unfitted).fit(table()).save(fitted)
    val expected = regressor.fit(assembled(table())).transform(assembled(table())).collect()
    assert(PipelineModel.load(fitted).transform(table()).collect().sameElements(expected))
  }

  test("a model is replaced only on request") {
    val (path, larger) = (place(), regressor.setFeaturesCols(Features).fit(table()))
    small.save(path)
    assertThrows[IOException](larger.save(path))
    assert(EmberwoodRegressionModel.load(path).numTrees == 1)
    larger.write.overwrite().save(path)
    assert(EmberwoodRegressionModel.load(path).numTrees == 20)
    assert(siblings(path) == Seq("model"))
  }

  test("an overwrite that fails halfway keeps the old model") {
    val path = place()
    small.save(path)
    val failing = new MLWriter {
      override protected def saveImpl(path: String): Unit = {
        regressor.save(path)
        throw new IOException("the disk is full")
      }
    }
    assertThrows[IOException](new ModelWriter(failing, small.trained).overwrite().save(path))
    val row = Vectors.dense(1, 0, 0)
    assert(EmberwoodRegressionModel.load(path).predict(row) == small.predict(row))
    assert(siblings(path) == Seq("model"))
  }

  test("an overwrite that cannot move the new model in puts the old one back") {
    val (path, larger) = (place(), regressor.setFeaturesCols(Features).fit(table()))
    small.save(path)
    spark.sparkContext.hadoopConfiguration.set("fs.noswap.impl", classOf[NoSwapFileSystem].getName)
    val error = intercept[IOException](larger.write.overwrite().save(s"noswap:$path"))
    assert(error.getMessage.contains(".new to "))
    assert(siblings(path) == Seq("model"))
    assert(EmberwoodRegressionModel.load(path).numTrees == 1)
  }

  test("a damaged or mistaken model is refused") {
    val path = place()
    small.save(path)
    refused[ModelException]("EmberwoodRegressionModel")(EmberwoodClassificationModel.load(path))

    val (file, bytes) = (folder.resolve(s"$path/data/model.emberwood"), small.toBytes)
    def assertRefused() = refused[ModelException](file.toString)(EmberwoodRegressionModel.load(path))
    Files.write(file, bytes.updated(bytes.length / 2, (bytes(bytes.length / 2) ^ 1).toByte))
    assertRefused()
    // Not every file system keeps a checksum of its own.
    Files.delete(file.resolveSibling(".model.emberwood.crc"))
    assertRefused()
    Files.write(file, bytes.dropRight(1))
    assertRefused()
    Files.delete(file)
    assertRefused()
  }
}
