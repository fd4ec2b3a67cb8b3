package emberwood.spark

import java.lang.reflect.InvocationTargetException
import java.net.{URL, URLClassLoader}

/**
 * Another library in this process that wants GPU 0's memory. It is a second copy of Emberwood, which shares
 * only the driver with the first.
 */
final class Rival(emberwood: URL) {
  private val gpus = new URLClassLoader(Array(emberwood), null).loadClass("emberwood.core.Gpus")

  /** What the driver says. */
  def freeBytes: Long =
    try {
      take(Long.MaxValue).close()
      Long.MaxValue
    } catch {
      case refused: InvocationTargetException =>
        val error = refused.getCause
        error.getClass.getMethod("getFreeBytes").invoke(error).asInstanceOf[Long]
    }

  def takeAllBut(bytes: Long): AutoCloseable = take(freeBytes - bytes)

  private def take(bytes: Long): AutoCloseable =
    gpus
      .getMethod("reserve", classOf[Int], classOf[Long])
      .invoke(null, Int.box(0), Long.box(bytes))
      .asInstanceOf[AutoCloseable]
}

object Rival {

  /** As a task, which returns what is then free. It needs nothing of Emberwood's on its own class path. */
  def takingAll(emberwood: URL): Int => Long = _ => {
    val rival = new Rival(emberwood)
    rival.takeAllBut(0)
    rival.freeBytes
  }
}
