package emberwood.spark

import emberwood.spark.team.Supply
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.emberwood.Shim

import scala.util.Using

/** The columns of a fit, which have been checked. */
final private[spark] case class FitPlan(
    isClassifier: Boolean,
    features: Seq[Input],
    label: Input,
    weight: Option[Input],
    quantised: Option[Quantised]
) {

  /** Runs `use` as one query, with the rows in that many pieces. */
  def withRows[T](dataset: Dataset[_], pieces: Int)(use: (Supply, Source) => T): T = {
    val inputs = (features :+ label) ++ weight
    val fields = inputs.map(_.field)
    Shim.withRows(dataset.select(inputs.map(_.column): _*), "emberwood fit") { rows =>
      Using.resource(new PackedRows(rows, fields, pieces)) { packed =>
        val (schema, slotNames) = (new RowPacker(fields).schema, features.head.slotNames.getOrElse(Nil))
        use(packed, BatchSource(packed.reader, isClassifier, schema, features.size, slotNames, quantised))
      }
    }
  }
}
