package emberwood.spark

import scala.collection.mutable
import scala.concurrent.ExecutionContext
import scala.util.Try

/**
 * The parts of Scala 2.13's library that the shared sources use. `Using` and `CollectionConverters` come from
 * scala-collection-compat, which Spark 3.5 ships.
 */
private[spark] trait Backports {
  private[spark] type IterableOnce[+T] = TraversableOnce[T]

  implicit private[spark] class OptionFactory(companion: Option.type) {
    def when[T](condition: Boolean)(value: => T): Option[T] = if (condition) Some(value) else None

    def unless[T](condition: Boolean)(value: => T): Option[T] = when(!condition)(value)
  }

  implicit private[spark] class ContextFactory(companion: ExecutionContext.type) {
    def parasitic: ExecutionContext = ExecutionContext.fromExecutor(_.run())
  }

  implicit private[spark] class TextParsing(text: String) {
    def toIntOption: Option[Int] = Try(text.toInt).toOption

    def toLongOption: Option[Long] = Try(text.toLong).toOption

    def toDoubleOption: Option[Double] = Try(text.toDouble).toOption
  }

  implicit private[spark] class SeqMethods[T](items: Seq[T]) {
    def findLast(isWanted: T => Boolean): Option[T] = items.reverseIterator.find(isWanted)

    def groupMap[K, V](key: T => K)(value: T => V): Map[K, Seq[V]] =
      items.groupBy(key).map { case (shared, group) => shared -> group.map(value) }

    def distinctBy[K](key: T => K): IndexedSeq[T] = {
      val seen = mutable.Set.empty[K]
      items.toIndexedSeq.filter(item => seen.add(key(item)))
    }
  }

  implicit private[spark] class MapMethods[K, V](map: mutable.Map[K, V]) {
    def filterInPlace(isKept: (K, V) => Boolean): Unit = map.retain(isKept)
  }

  implicit private[spark] class DoubleMethods(value: Double) {
    def isFinite: Boolean = java.lang.Double.isFinite(value)
  }

  implicit private[spark] class DoublesMethods(builder: mutable.ArrayBuilder.ofDouble) {
    def addOne(value: Double): Unit = builder += value
  }
}
