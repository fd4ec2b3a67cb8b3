package emberwood.spark.team

import org.apache.spark.{FutureAction, SparkContext}

import java.util.concurrent.{CountDownLatch, TimeUnit}
import scala.concurrent.ExecutionContext

/** Jobs that the calling thread watches, so that they carry its job group and tags. */
private[spark] object Jobs {
  private val Description = "spark.job.description"
  private val TickMillis = 200L

  /** Adds `text` to the description of the jobs that `submit` starts. */
  def described[T](context: SparkContext, text: String)(submit: => T): T = {
    val own = Option(context.getLocalProperty(Description))
    context.setJobDescription((own.toSeq :+ s"Emberwood: $text").mkString(" | "))
    try submit
    finally context.setJobDescription(own.orNull)
  }

  /** Spark cannot change a running job's description, so this lists a job without tasks above it. */
  def announce(context: SparkContext, text: String): Unit = described(context, text) {
    context.submitJob(context.emptyRDD[Unit], (_: Iterator[Unit]) => (), Nil, (_, _: Unit) => (), ())
  }

  /** Waits for a job. If the thread is interrupted or `tick` throws, the job is cancelled. */
  def await[T](job: FutureAction[T])(tick: => Unit): T = {
    val ended = new CountDownLatch(1)
    job.onComplete(_ => ended.countDown())(ExecutionContext.parasitic)
    try while (!ended.await(TickMillis, TimeUnit.MILLISECONDS)) tick
    finally
      if (!job.isCompleted) {
        job.cancel()
        // The caller will delete the job's shuffle, which Spark must have stopped recording output for.
        ended.await(1, TimeUnit.MINUTES)
      }
    job.value.get.get
  }
}
