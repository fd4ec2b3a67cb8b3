package emberwood.spark

/** Something for each column of a fit, by the part that it plays. */
final private[spark] case class Roles[T](
    features: Seq[T],
    labels: Seq[T],
    weight: Option[T],
    group: Option[T],
    baseMargins: Seq[T],
    validation: Option[T]
) {
  def toSeq: Seq[T] = features ++ labels ++ weight ++ group ++ baseMargins ++ validation

  /** Visits them in the order of `toSeq`. */
  def map[U](convert: T => U): Roles[U] = {
    def each(items: Seq[T]) = items.toVector.map(convert)
    Roles(
      each(features),
      each(labels),
      weight.map(convert),
      group.map(convert),
      each(baseMargins),
      validation.map(convert)
    )
  }

  /** Where each is in `toSeq`. */
  def positions: Roles[Int] = {
    val numbers = Iterator.from(0)
    map(_ => numbers.next())
  }
}
