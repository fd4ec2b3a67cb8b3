package emberwood.spark

import emberwood.core.{DataException, ParameterException}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.{array, col, expr, lit}

import java.nio.{ByteBuffer, ByteOrder}
import scala.util.Random

/** Number types that Spark lacks, given as bit patterns. */
class PackedSuite extends SparkSuite {
  private def float(exponentBits: Int, mantissaBits: Int, hasInfinity: Boolean = true)(bits: Int): Double = {
    val (top, one) = ((1 << exponentBits) - 1, 1 << mantissaBits)
    val (exponent, mantissa) = (bits >> mantissaBits & top, bits & (one - 1))
    val magnitude =
      if (exponent == top && hasInfinity && mantissa == 0) Double.PositiveInfinity
      else if (exponent == top && (hasInfinity || mantissa == one - 1)) Double.NaN
      else Math.scalb(mantissa.toDouble / one + Integer.signum(exponent), exponent.max(1) - top / 2)
    if ((bits >> (exponentBits + mantissaBits) & 1) == 1) -magnitude else magnitude
  }

  private val encodings = Seq[(String, Int, Int => Double)](
    ("f16", 2, float(5, 10)),
    ("bf16", 2, float(8, 7)),
    ("e4m3", 1, float(4, 3, hasInfinity = false)),
    ("e5m2", 1, float(5, 2)),
    ("i8", 1, _.toByte.toDouble),
    ("u8", 1, bits => (bits & 0xff).toDouble),
    ("i16", 2, _.toShort.toDouble),
    ("f32", 4, java.lang.Float.intBitsToFloat(_).toDouble)
  )

  /** Random patterns, so infinities, NaNs and subnormals too. Every tenth row's features are null. */
  private def rows(width: Int, decode: Int => Double): DataFrame = {
    val random = new Random(width)
    val drawn = Seq.tabulate(1000) { id =>
      val bits = Seq.fill(3)(random.nextInt() >> (32 - 8 * width))
      val bytes =
        bits.flatMap(ByteBuffer.allocate(4).order(ByteOrder.LITTLE_ENDIAN).putInt(_).array.take(width))
      def present[T](value: T) = Option.when(id % 10 != 0)(value)
      val values = bits.map(decode)
      (id.toLong, present(bits), present(bytes.toArray), present(values), values(0) > values(2))
    }
    spark.createDataFrame(drawn).toDF("id", "bits", "bytes", "values", "label")
  }

  for ((encoding, width, decode) <- encodings) test(s"$encoding gives the model of the widened values") {
    val data = rows(width, decode)
    def features(source: String) = data.withColumn("features", expr(source))
    def columns(source: String) =
      data.withColumns(Features.zipWithIndex.map { case (name, slot) => name -> expr(source)(slot) }.toMap)
    val integers = Map(1 -> "byte", 2 -> "short").get(width).map(name => s"cast(bits as array<$name>)")
    def small = classifier.setNumRounds(3)

    val expected = small.fit(features("values"))
    val scores = probabilities(expected, features("values"))
    for (source <- Seq("bytes") ++ integers) {
      val model = small.setFeaturesEncoding(encoding).fit(features(source))
      assert(model.toBytes.sameElements(expected.toBytes), source)
      for (scored <- Seq(source, "values")) assert(probabilities(model, features(scored)) == scores, source)
    }
    for (source <- integers) {
      val model = small.setFeaturesCols(Features).setFeaturesEncoding(encoding).fit(columns(source))
      assert(probabilities(model, columns(source)) == scores)
    }
  }

  test("columns that do not suit the encoding are named") {
    def fit(encoding: String, features: Any) =
      classifier.setFeaturesEncoding(encoding).fit(table().withColumn("features", lit(features)))
    refused[ParameterException]("'f12'", "bf16")(fit("f12", Array[Byte](1, 2)))
    refused[DataException]("'features'", "featuresEncoding")(fit("", Array[Byte](1, 2)))
    refused[DataException]("'features'", "3 bytes", "f16")(fit("f16", Array[Byte](1, 2, 3)))
    refused[DataException]("'features'", "array<bigint>", "smallint")(fit("f16", array(col("id"))))
  }
}
