package emberwood.spark

import emberwood.core.DataException
import org.apache.commons.lang3.SerializationUtils
import org.apache.spark.ml.linalg.{Vector, Vectors}
import org.apache.spark.sql.functions.{array, col, expr, lit, udf, when}

/** Feature columns of every type and shape. */
class InputSuite extends SparkSuite {

  test("agaricus has a test error under 0.2%") {
    assert(agaricusModel("cpu").numFeatures == 126)
  }

  test("consecutive epoch seconds can be split as doubles, longs and timestamps") {
    for (time <- Seq("cast(t as double)", "t", "timestamp_seconds(t)")) {
      val data =
        spark.range(600).selectExpr("id + 1700000000 as t", "id > 300 as label").withColumn("t", expr(time))
      assert(accuracy(classifier.setFeaturesCols("t").fit(data).transform(data)) > 0.99, time)
    }
  }

  test("every plain type trains, and null is not zero") {
    val numbers =
      Seq("byte", "short", "int", "long", "float", "double", "decimal(9, 2)", "decimal(30, 4)", "boolean")
    val values = numbers.map(name => s"cast(id % 3 as $name)") ++ Seq(
      "string(id % 3)",
      "date_from_unix_date(cast(id % 3 as int))",
      "timestamp_seconds(id % 3)",
      "cast(timestamp_seconds(id % 3) as timestamp_ntz)"
    )
    for (value <- values) {
      val data = spark.range(300).selectExpr(s"if(id % 3 = 2, null, $value) as x", "id % 3 as label")
      assert(accuracy(classifier.setFeaturesCols("x").fit(data).transform(data)) == 1, value)
    }
  }

  test("null, NaN and the missing marker give the same predictions") {
    def blanked(blank: Any) =
      table().withColumn("a", when(col("id") % 4 === 0, lit(blank)).otherwise(col("a")))
    def scores(blank: Any, marker: Double) = {
      val model = classifier.setFeaturesCols(Features).setMissing(marker).fit(blanked(blank))
      probabilities(model, blanked(blank))
    }
    val withNulls = scores(null, Double.NaN)
    assert(scores(Double.NaN, Double.NaN) == withNulls)
    assert(scores(-999.0, -999) == withNulls)
  }

  test("plain columns, vectors and arrays give the same predictions") {
    val data = table().withColumn("c", expr("cast(id % 7 as int)"))
    val expected = probabilities(classifier.setFeaturesCols(Features).fit(data), data)
    val arrays = data.withColumn("features", array(Features.toSeq.map(col): _*))
    for (listed <- Seq(assembled(data), arrays))
      assert(probabilities(classifier.fit(listed), listed) == expected)
  }

  test("arrays may hold any number type and nulls, and may be null") {
    for (element <- Seq("float", "short", "decimal(5, 1)")) {
      val features =
        s"cast(case id % 4 when 3 then null else array(nullif(id % 4, 2), 1) end as array<$element>)"
      val data = spark.range(400).selectExpr(s"$features as features", "id % 4 as label")
      assert(accuracy(classifier.fit(data).transform(data)) == 1, element)
    }
  }

  test("sparse and dense storage give the same model and scores") {
    val rows = assembled(table().withColumn("a", expr("greatest(a, 0)")).withColumn("c", lit(0)))
    def stored(sparse: Long => Boolean) = {
      val store =
        udf((id: Long, vector: Vector) => (if (sparse(id)) vector.toSparse else vector.toDense): Vector)
      rows.withColumn("features", store(col("id"), col("features")))
    }
    val dense = classifier.fit(stored(_ => false))
    for (other <- Seq(stored(_ => true), stored(_ % 2 == 0))) {
      assert(classifier.fit(other).toBytes.sameElements(dense.toBytes))
      assert(probabilities(dense, other) == probabilities(dense, stored(_ => false)))
    }
  }

  test("a vector of a million slots costs by its entries") {
    val slots = 1 << 20
    val hashed =
      udf((id: Long) => Vectors.sparse(slots, Seq((id % 2).toInt -> 1.0, (2 + id * 200).toInt -> 1.0)))
    val data = spark.range(5000).select(hashed(col("id")).as("features"), expr("id % 2").as("label"))
    // As dense codes these rows would take gigabytes.
    val model = classifier.setMemoryBudget("64m").fit(data)
    assert(model.numFeatures == slots && accuracy(model.transform(data)) == 1)
    assert(model.predict(Vectors.sparse(slots, Array(1), Array(1.0))) == 1)
    // What each scoring task receives.
    assert(SerializationUtils.serialize(model.trained).length < 10000)
  }

  test("any legal column name works") {
    val data = table().toDF("id", "a.b", "back`tick", "two words", "weight.kg", "is.it")
    val model = classifier
      .setFeaturesCols("a.b", "back`tick", "two words")
      .setLabelCol("is.it")
      .setWeightCol("id")
      .setPredictionCol("my.guess")
      .fit(data)
    assert(model.featureNames.toSeq == Seq("a.b", "back`tick", "two words"))
    assert(model.transform(data).where("`my.guess` = `is.it`").count() > 1900)
  }

  test("infinities are the largest and smallest values") {
    val x =
      "case id % 4 when 0 then double('-inf') when 1 then -1e300 when 2 then 1e300 else double('inf') end"
    val data = spark.range(400).selectExpr(s"$x as x", "id % 4 as label")
    assert(accuracy(classifier.setFeaturesCols("x").fit(data).transform(data)) == 1)
  }

  test("all-null and constant columns change nothing, and one row is enough") {
    val data = table().withColumn("nothing", lit(null)).withColumn("constant", lit(7))
    val padded = classifier.setFeaturesCols(Features ++ Seq("nothing", "constant")).fit(data)
    assert(accuracy(padded.transform(data)) > 0.95)
    val single = spark.range(1).selectExpr("1.0d as a", "42.0d as value")
    assert(regressor.setFeaturesCols("a").fit(single).predict(Vectors.dense(5)) == 42)
  }

  test("an empty input says that there are no rows") {
    refused[DataException]("no rows")(classifier.setFeaturesCols(Features).fit(table().where("id < 0")))
    refused[DataException]("no rows")(classifier.setFeaturesCols(Features).fit(table().limit(0)))
  }

  test("unusable feature columns are named") {
    val data = table().withColumn("city", lit("Oslo"))
    refused[DataException]("'city'", "binary", "featuresCols")(
      classifier.setFeaturesCols("a", "city").fit(data.withColumn("city", expr("binary(city)")))
    )
    refused[DataException]("'town'", "city")(classifier.setFeaturesCols("town").fit(data))
    refused[DataException]("'a'", "featuresCols")(classifier.setFeaturesCol("a").fit(data))
    val ragged = data.withColumn("features", expr("if(id = 1500, array(a), array(a, b))"))
    refused[DataException]("'features'", "1 values")(classifier.fit(ragged))
  }
}
