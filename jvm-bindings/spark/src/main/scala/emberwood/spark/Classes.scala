package emberwood.spark

import emberwood.core.{ParameterException, Scores}
import org.apache.spark.sql.types.{BooleanType, DataType, DoubleType, StringType}

/** Reads scores as Spark's classifiers give them: one for each class, even where the model has one for two. */
final private[spark] class Classes(val labels: IndexedSeq[Any], thresholds: Option[Array[Double]])
    extends Serializable {

  private val divisors = thresholds.getOrElse(Array.fill(labels.size)(1.0))
  if (divisors.length != labels.size) {
    throw new ParameterException(
      s"thresholds has ${divisors.length} values, but there are ${labels.size} classes"
    )
  }

  def labelType: DataType = labels.head match {
    case _: Boolean => BooleanType
    case _: String => StringType
    case _ => DoubleType
  }

  def margin(scores: Scores, row: Int, index: Int): Double =
    if (!isLogistic(scores)) scores.margin(row, index)
    else if (index == 1) scores.margin(row, 0)
    else -scores.margin(row, 0)

  def probability(scores: Scores, row: Int, index: Int): Double =
    if (!isLogistic(scores)) scores.response(row, index)
    else if (index == 1) scores.response(row, 0)
    else 1 - scores.response(row, 0)

  /** Spark's rule: the first class with the largest probability divided by its threshold. */
  def choose(scores: Scores, row: Int): Int = {
    var best, index = 0
    var largest = Double.NegativeInfinity
    while (index < divisors.length) {
      val scaled = probability(scores, row, index) / divisors(index)
      if (scaled > largest) {
        best = index
        largest = scaled
      }
      index += 1
    }
    best
  }

  private def isLogistic(scores: Scores): Boolean = scores.outputs < divisors.length
}
