package emberwood.spark;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Alternates our setters with Spark's, which compiles only if each returns the stage's own type. */
final class JavaUsage {
    private JavaUsage() {}

    static Dataset<Row> classify(Dataset<Row> data) {
        return new EmberwoodClassifier()
                .setNumRounds(10)
                .setLabelCol("label")
                .setFeaturesCols("a", "b")
                .setBaseMarginCol("")
                .fit(data, data)
                .setContribPredictionCol("shap")
                .setDevice("cpu")
                .setThresholds(new double[] {0.5, 0.5})
                .transform(data);
    }

    static Dataset<Row> regress(Dataset<Row> data) {
        return new EmberwoodRegressor()
                .setNumRounds(20)
                .setLabelCol("value")
                .setFeaturesCols(new String[] {"a", "b"})
                .fit(data)
                .setDevice("cpu")
                .setPredictionCol("estimate")
                .transform(data);
    }
}
