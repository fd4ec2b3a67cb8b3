package emberwood.spark

import org.apache.hadoop.fs.{Path, RawLocalFileSystem}

import java.net.URI

/** Local files under `noswap:`, where a new model cannot be moved into place. */
class NoSwapFileSystem extends RawLocalFileSystem {
  override def getUri: URI = URI.create("noswap:///")

  override def rename(from: Path, to: Path): Boolean =
    !from.getName.endsWith(".new") && super.rename(from, to)
}
