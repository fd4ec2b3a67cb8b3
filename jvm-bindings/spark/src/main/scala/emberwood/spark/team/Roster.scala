package emberwood.spark.team

import emberwood.spark.SparkLog

import scala.collection.mutable
import scala.concurrent.duration.FiniteDuration

/**
 * Forms a team from the tasks that Spark has started when all have, or when the first has waited for
 * `timeout`. Nothing waits for a slot, so fits that compete for slots cannot deadlock.
 */
final private[team] class Roster(tasks: Int, timeout: FiniteDuration, capacity: Capacity) {
  private val waiting = mutable.SortedMap.empty[Int, Arrival]
  private lazy val deadline = timeout.fromNow
  private var formed = IndexedSeq.empty[Arrival]

  /** By rank. Empty until the team is formed. */
  def members: IndexedSeq[Arrival] = formed

  def arrive(arrival: Arrival): Unit = if (formed.isEmpty) {
    waiting(arrival.partition) = arrival
    if (waiting.size == tasks || deadline.isOverdue()) {
      if (waiting.size < tasks) {
        SparkLog.warn(
          s"only ${waiting.size} of $tasks tasks found a slot within spark.emberwood.gatherTimeout; " +
            "going on with those, and the model is the same"
        )
      }
      formed = capacity.distinct(waiting.values.toIndexedSeq)
    }
  }

  def depart(task: Long): Unit = waiting.filterInPlace((_, arrival) => arrival.task != task)
}
