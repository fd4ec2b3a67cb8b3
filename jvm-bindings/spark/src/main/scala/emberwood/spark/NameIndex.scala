package emberwood.spark

import java.util.Locale

/** Finds names exactly, or else in any letter case where only one fits. */
final private[spark] class NameIndex(names: Seq[String]) {
  private val exact = names.zipWithIndex.toMap
  private lazy val folded = names.zipWithIndex.groupMap(entry => fold(entry._1))(_._2)

  def find(name: String): Option[Int] =
    exact.get(name).orElse(folded.get(fold(name)).collect { case Seq(only) => only })

  /** Short enough for an error message. */
  def summary: String = {
    val (shown, hidden) = names.splitAt(20)
    shown.mkString(", ") + (if (hidden.isEmpty) "" else s" and ${hidden.size} more")
  }

  private def fold(name: String): String = name.toLowerCase(Locale.ROOT)
}
