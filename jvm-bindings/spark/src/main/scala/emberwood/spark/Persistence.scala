package emberwood.spark

import emberwood.core.{Model, ModelException}
import org.apache.commons.io.IOUtils
import org.apache.commons.lang3.reflect.MethodUtils
import org.apache.hadoop.fs.Path
import org.apache.spark.ml.util.{DefaultParamsReadable, MLReader, MLWriter}

import java.io.IOException
import java.util.UUID
import scala.reflect.ClassTag
import scala.util.control.NonFatal
import scala.util.{Try, Using}

/** A saved model is a folder with Spark's usual `metadata`, which `params` writes, and a file of trees. */
private[spark] class ModelWriter(params: MLWriter, booster: Booster) extends MLWriter {

  /** Spark would delete an old model first. Here it stays until the new one is whole. */
  override def save(path: String): Unit = {
    val target = new Path(path)
    val files = target.getFileSystem(sc.hadoopConfiguration)
    def move(from: Path, to: Path): Unit =
      if (!files.rename(from, to)) throw new IOException(s"cannot move $from to $to")

    if (shouldOverwrite && files.exists(target)) {
      val unique = files.makeQualified(target).suffix(s".${UUID.randomUUID}")
      val (fresh, old) = (unique.suffix(".new"), unique.suffix(".old"))
      try {
        saveImpl(fresh.toString)
        move(target, old)
        try move(fresh, target)
        catch {
          case NonFatal(error) =>
            Try {
              // An object store renames by copying, and may have left a part.
              files.delete(target, true)
              move(old, target)
            }.failed.foreach(error.addSuppressed)
            throw error
        }
      } finally files.delete(fresh, true)
      files.delete(old, true)
    } else super.save(path)
  }

  override protected def saveImpl(path: String): Unit = {
    params.session(sparkSession).save(path)
    writeTrees(ModelWriter.trees(path))
  }

  /** From Spark 4.1 this overrides the method with which a Connect server keeps models on its own disk. */
  def saveToLocal(path: String): Unit = {
    MethodUtils.invokeMethod(params.session(sparkSession), "saveToLocal", path)
    writeTrees(ModelWriter.localTrees(path))
  }

  private def writeTrees(file: Path): Unit =
    Using.resource(file.getFileSystem(sc.hadoopConfiguration).create(file, false))(_.write(booster.bytes))
}

private[spark] object ModelWriter {
  def trees(folder: String): Path = new Path(folder, Model.FILE_IN_SPARK_FOLDER)

  /** On this machine, whatever Hadoop's default file system is. */
  def localTrees(folder: String): Path = trees(s"file:$folder")
}

final private[spark] class ModelReader[M <: EmberwoodModel[M]](implicit expected: ClassTag[M])
    extends MLReader[M] {

  override def load(path: String): M = withTrees(path, paramsReader.load(path), ModelWriter.trees(path))

  /** The other half of `saveToLocal`. With `M` for its result it would override nothing. */
  def loadFromLocal(path: String): AnyRef =
    withTrees(
      path,
      MethodUtils.invokeMethod(paramsReader, "loadFromLocal", path),
      ModelWriter.localTrees(path)
    )

  /** It makes a model without trees, of whatever class the metadata names, and sets its parameters. */
  private def paramsReader: MLReader[AnyRef] = new DefaultParamsReadable[AnyRef] {}.read.session(sparkSession)

  private def withTrees(path: String, loaded: AnyRef, file: Path): M = loaded match {
    case expected(params) => params.withBooster(readTrees(file))
    case other => throw new ModelException(s"$path holds ${other.getClass.getName}, not $expected")
  }

  private def readTrees(file: Path): Booster =
    try
      Booster.fromBytes(
        Using.resource(file.getFileSystem(sc.hadoopConfiguration).open(file))(IOUtils.toByteArray(_))
      )
    catch {
      case error @ (_: ModelException | _: IOException) =>
        throw new ModelException(s"cannot load $file: ${error.getMessage}").initCause(error)
    }
}
