package emberwood.spark

import java.lang.ref.{PhantomReference, ReferenceQueue}
import java.util.concurrent.ConcurrentHashMap
import scala.annotation.unused
import scala.util.Try

/** Closes a resource once its owner is garbage. Spark 3.5 runs on Java 8, which has no `Cleaner`. */
private[spark] object Cleaner {
  private val dead = new ReferenceQueue[AnyRef]
  private val resources = new ConcurrentHashMap[AnyRef, AutoCloseable]

  private val thread =
    new Thread(() => while (true) Try(resources.remove(dead.remove()).close()), "Emberwood cleaner")
  thread.setDaemon(true)
  thread.start()

  /** The resource must not refer to its owner. */
  def closeWith(owner: AnyRef, resource: AutoCloseable): Unit =
    resources.put(new PhantomReference(owner, dead), resource)

  /** HotSpot keeps a call's arguments reachable until the call, which is how `reachabilityFence` works too. */
  def keepAlive(@unused owner: AnyRef): Unit = ()
}
