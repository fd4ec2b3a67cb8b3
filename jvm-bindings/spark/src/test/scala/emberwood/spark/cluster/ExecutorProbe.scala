package emberwood.spark.cluster

import org.apache.spark.SparkEnv

import java.util.function.LongSupplier

/** Runs on an executor, where the tests' classes can reach the shipped jar only by reflection. */
object ExecutorProbe {
  val openHandles: () => Long = () => call[Int]("NativeLibrary", "openHandles").toLong

  val peakHostBytes: () => Long =
    () => call[java.util.Map[String, LongSupplier]]("Metrics", "byName").get("host.peakBytes").getAsLong

  def named(probe: () => Long): Int => (String, Long) = _ => (SparkEnv.get.executorId, probe())

  private def call[T](owner: String, method: String): T = {
    val loaded = Thread.currentThread.getContextClassLoader.loadClass(s"emberwood.core.$owner")
    loaded.getMethod(method).invoke(null).asInstanceOf[T]
  }
}
