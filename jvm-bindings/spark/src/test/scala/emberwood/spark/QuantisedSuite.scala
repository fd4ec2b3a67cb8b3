package emberwood.spark

import emberwood.core.{DataException, ParameterException}
import org.apache.spark.sql.functions.expr

/** Features that are the user's own bin codes. */
class QuantisedSuite extends SparkSuite {
  private val Cuts = Array.tabulate(399)(step => (step - 199) / 128.0)

  /** More codes than `maxBin` has bins, and some missing. */
  private def raw = table().withColumn("c", expr("if(id % 7 = 0, null, c)"))

  private def codes = raw.withColumns(Features.map(name => name -> expr(s"floor($name * 128) + 200")).toMap)

  private def quantised = classifier.setFeaturesCols(Features).setQuantised(true)

  test("without cuts the model scores codes, and with them raw values") {
    val (ofCodes, ofValues) = (quantised.fit(codes), quantised.setCuts(Array.fill(3)(Cuts)).fit(codes))
    assert(accuracy(ofCodes.transform(codes)) > 0.95)
    assert(probabilities(ofValues, raw) == probabilities(ofCodes, codes))
    assert(quantised.setNumWorkers(2).fit(codes).toBytes.sameElements(ofCodes.toBytes))
  }

  test("an estimator keeps its cuts when it is saved") {
    val path = folder.resolve("estimator").toString
    quantised.setCuts(Array.fill(3)(Cuts)).save(path)
    val loaded = EmberwoodClassifier.load(path)
    assert(loaded.getQuantised && loaded.getCuts.forall(_.sameElements(Cuts)))
  }

  test("values that are not codes, and cuts that do not fit, are refused") {
    refused[DataException]("'b'")(quantised.fit(codes.withColumn("b", expr("b + 0.5"))))
    refused[DataException]("'a'")(quantised.setCuts(Array(Array(0.0), Cuts, Cuts)).fit(codes))
    refused[ParameterException]("cuts for 1 features")(quantised.setCuts(Array(Cuts)).fit(codes))
    refused[ParameterException]("'c'")(quantised.setCuts(Array(Cuts, Cuts, Cuts.reverse)).fit(codes))
    refused[ParameterException]("cuts", "quantised")(
      quantised.setQuantised(false).setCuts(Array(Cuts)).fit(codes)
    )
  }
}
