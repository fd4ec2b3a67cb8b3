package emberwood.spark.team

/** The driver's half of what a team does. */
private[spark] trait Supervisor {

  /** For the job's description, such as "training". */
  def activity: String

  /** Starts an attempt: the first, or one after a worker was lost. */
  def begin(): Work

  /** Answers a worker, which waits meanwhile. Calls come from one thread, but not the one that calls the rest. */
  def answer[R](note: Note[R], workers: Int): R

  /** Called often while an attempt runs, and once after it. */
  def tick(): Unit = ()

  /** Lost workers are replaced for as long as this keeps reaching new heights. */
  def achieved: Int = 0
}

/** The workers' half. */
private[spark] trait Work extends Serializable {

  /** Gives the same result on every worker. */
  def run(member: Member): Array[Byte]
}

/** What a [[Work]] tells its [[Supervisor]], which answers with an `R`. */
private[spark] trait Note[R] extends Serializable
