package emberwood.spark

import emberwood.core.DiskException
import org.apache.commons.io.IOUtils
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path

import java.io.IOException
import scala.util.Using

/** Whole files at Hadoop paths, with failures as `DiskException`. */
private[spark] object HadoopFiles {
  def read(file: Path, conf: Configuration): Array[Byte] =
    orFail("read", file)(Using.resource(file.getFileSystem(conf).open(file))(IOUtils.toByteArray(_)))

  def write(file: Path, bytes: Array[Byte], conf: Configuration): Unit =
    orFail("write", file)(Using.resource(file.getFileSystem(conf).create(file, false))(_.write(bytes)))

  def orFail[T](verb: String, path: Any)(action: => T): T =
    try action
    catch {
      case error: IOException =>
        throw new DiskException(s"cannot $verb $path: ${error.getMessage}").initCause(error)
    }
}
