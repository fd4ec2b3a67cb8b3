package emberwood.spark.team

import org.apache.commons.lang3.concurrent.BasicThreadFactory
import org.apache.spark.TaskContext

import java.util.concurrent.{Executors, TimeUnit}
import scala.concurrent.{ExecutionContext, Promise}
import scala.util.Try

/** Stops a worker, even inside a native call, when its task is cancelled or the driver has given the team up. */
final private[team] class Watch(task: TaskContext, driver: Driver) extends AutoCloseable {
  private val stopped = Promise[String]()

  // Two threads, so that a slow driver does not delay a cancellation.
  private val timer = Executors.newScheduledThreadPool(
    2,
    new BasicThreadFactory.Builder().namingPattern("emberwood-watch-%d").daemon(true).build()
  )
  stopUnless(100, "its task was cancelled")(!task.isInterrupted())
  stopUnless(1000, "the driver gave up this team, or did not answer") {
    Try(driver.ask(Beat(task.taskAttemptId()))).getOrElse(false)
  }

  /** `action` gets the reason, on any thread. */
  def onStop(action: String => Unit): Unit = stopped.future.foreach(action)(ExecutionContext.parasitic)

  override def close(): Unit = timer.shutdown()

  private def stopUnless(periodMillis: Long, reason: String)(isWell: => Boolean): Unit = {
    val poll: Runnable = () => if (!isWell) stopped.trySuccess(reason)
    timer.scheduleWithFixedDelay(poll, periodMillis, periodMillis, TimeUnit.MILLISECONDS)
  }
}
