package emberwood.spark

import emberwood.core.DataException
import org.apache.spark.sql.Column
import org.apache.spark.sql.catalyst.util.DateTimeUtils
import org.apache.spark.sql.functions.udf
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

import java.time._
import java.time.format.{DateTimeFormatter, DateTimeParseException}
import java.time.temporal.ChronoField
import scala.jdk.CollectionConverters._

/**
 * Readers of CSV and JSON guess types, so a feature may be scored in another type than it was trained in. It
 * is converted only where nothing can have been lost.
 */
private[spark] object FeatureKinds {
  private val DateLength = "2000-01-01".length
  private val NumbersPerWord = 20

  /** `kind` is one of `ModelHeader.featureKinds`. */
  def conform(input: Input, kind: String): Input = {
    val (name, found) = (input.field.name, input.field.dataType)
    val wanted = kind match {
      case "text" => StringType
      case "date" => DateType
      case "timestamp" => TimestampType
      case "local_timestamp" => TimestampNTZType
      case _ => DoubleType
    }
    def from(column: Column) = Input(input.field.copy(dataType = wanted), column)
    def refuse(trained: String, advice: String) = throw new DataException(
      s"feature column '$name' has type ${found.simpleString}, but the model was trained on $trained; $advice"
    )
    (found, wanted) match {
      case (_: NumericType | BooleanType, DoubleType) | (_: StringType, StringType) | (`wanted`, _) => input
      case (NullType, _) | (DateType | TimestampType | TimestampNTZType, TimestampType | TimestampNTZType) =>
        from(input.column.cast(wanted))
      case (_: StringType, DateType) =>
        from(udf(parser(name, "date")(LocalDate.parse(_))).apply(input.column))
      case (_: StringType, TimestampType) =>
        from(
          udf(parser(name, "timestamp")(time(_).fold(_.atZone(sessionZone).toInstant, _.toInstant)))
            .apply(input.column)
        )
      case (_: StringType, TimestampNTZType) =>
        val local = (text: String) =>
          time(text).fold(identity, _.atZoneSameInstant(sessionZone).toLocalDateTime)
        from(udf(parser(name, "timestamp")(local)).apply(input.column))
      case (_: StringType, _) =>
        refuse(
          "numbers, not text",
          "cast it, or give the reader a schema: without one it takes a column for text if a single value " +
            "is no number, or if all are null"
        )
      case (_, StringType) =>
        refuse(
          "text",
          "give the reader a schema in which it is a string: a cast cannot bring back a spelling such as 007"
        )
      case (_, DoubleType) => refuse("numbers", "cast it")
      case _ => refuse(s"${wanted.simpleString} values", "cast it")
    }
  }

  /** One `NA` makes a reader take a column of numbers for text, which then trains without its order. */
  def warnOfNumbersAsText(booster: Booster): Unit = {
    val texts =
      booster.header.featureKinds.asScala.iterator.zipWithIndex.filter(_._1 == "text").map(_._2).toList
    val suspects =
      if (texts.isEmpty) Nil
      else
        booster.withModel { model =>
          texts.filter { feature =>
            val (numbers, others) = model.categories(feature).asScala.partition(_.toDoubleOption.nonEmpty)
            numbers.size > NumbersPerWord * others.size.max(1)
          }
        }
    if (suspects.nonEmpty) {
      SparkLog.warn(
        "these string columns were split as categories, though nearly all their values are numbers: " +
          s"${new NameIndex(suspects.map(booster.header.featureNames.get)).summary}; unless they are codes, " +
          "cast them, or give the reader a schema or its nullValue"
      )
    }
  }

  private def parser[T](name: String, noun: String)(parse: String => T): String => Option[T] =
    Option(_).map { text =>
      try parse(text)
      catch {
        case _: DateTimeParseException =>
          throw new DataException(
            s"feature column '$name' holds '$text', which is no ISO 8601 $noun; convert it"
          )
      }
    }

  /** A space may stand for the `T`, as in SQL. */
  private def time(text: String): Either[LocalDateTime, OffsetDateTime] = {
    val parsed = DateTimeFormatter.ISO_DATE_TIME.parse(
      if (text.indexOf(' ') == DateLength) text.updated(DateLength, 'T') else text
    )
    Either.cond(
      parsed.isSupported(ChronoField.OFFSET_SECONDS),
      OffsetDateTime.from(parsed),
      LocalDateTime.from(parsed)
    )
  }

  private def sessionZone: ZoneId = DateTimeUtils.getZoneId(SQLConf.get.sessionLocalTimeZone)
}
