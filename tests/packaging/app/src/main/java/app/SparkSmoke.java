package app;

import static org.apache.spark.sql.functions.expr;

import emberwood.spark.EmberwoodClassificationModel;
import emberwood.spark.EmberwoodClassifier;
import emberwood.spark.EmberwoodRanker;
import emberwood.spark.EmberwoodRegressionModel;
import emberwood.spark.EmberwoodRegressor;
import java.io.File;
import java.io.IOException;
import java.util.UUID;
import java.util.concurrent.TimeoutException;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQueryException;
import org.apache.spark.sql.streaming.Trigger;

/**
 * Runs steps in order: {@code train FOLDER} fits, scores and saves, and {@code load FOLDER} scores again. It prints
 * {@code name=value} lines, which must be the same on every Spark.
 */
public final class SparkSmoke {
    private final SparkSession spark = SparkSession.builder().getOrCreate();

    private final Dataset<Row> table = spark.range(0, 4000, 1, 4)
            .selectExpr("id", "hash(id, 1) / 2e9 as a", "hash(id, 2) / 2e9 as b", "concat('é', id % 7) as kind")
            .withColumn("value", expr("a - 2 * b + if(id % 7 < 3, 1, -1)"))
            .withColumn("label", expr("if(value > 0, 'yes', 'no')"))
            .withColumn("relevance", expr("int(value + 5)"))
            .withColumn("query", expr("id % 100"));

    public static void main(String[] args) throws Exception {
        SparkSmoke smoke = new SparkSmoke();
        try {
            for (int index = 0; index < args.length; index += 2) {
                File folder = new File(args[index + 1]);
                if (args[index].equals("train")) {
                    smoke.train(folder);
                } else {
                    smoke.load(folder);
                }
            }
        } finally {
            smoke.spark.stop();
        }
    }

    private void train(File folder) throws IOException, TimeoutException, StreamingQueryException {
        EmberwoodClassifier classifier = new EmberwoodClassifier()
                .setFeaturesCols("a", "b", "kind")
                .setNumRounds(10)
                .setSubsample(0.8)
                .setContribPredictionCol("contributions");
        EmberwoodClassificationModel model = classifier.setNumWorkers(2).fit(table);
        print("two workers", digest(model.toBytes()));
        print("one worker", digest(classifier.setNumWorkers(1).fit(table).toBytes()));
        print(
                "accuracy",
                model.transform(table)
                        .selectExpr("avg(int(prediction = label))")
                        .head()
                        .get(0));
        print("model", scores(model));
        print("stream", scores(streamed(model, folder)));
        model.save(new File(folder, "model").getPath());

        PipelineStage[] stages = {
            new VectorAssembler().setInputCols(new String[] {"a", "b"}).setOutputCol("features"),
            new EmberwoodRegressor().setLabelCol("value").setNumRounds(5),
            new EmberwoodRanker()
                    .setLabelCol("relevance")
                    .setGroupCol("query")
                    .setPredictionCol("rank")
                    .setNumRounds(5)
        };
        PipelineModel pipeline = new Pipeline().setStages(stages).fit(table);
        print("pipeline", scores(pipeline));
        print("one row", ((EmberwoodRegressionModel) pipeline.stages()[1]).predict(Vectors.dense(0.5, 0.25)));
        pipeline.save(new File(folder, "pipeline").getPath());
    }

    private void load(File folder) {
        String origin = " from " + folder.getName();
        print("model" + origin, scores(EmberwoodClassificationModel.load(new File(folder, "model").getPath())));
        print("pipeline" + origin, scores(PipelineModel.load(new File(folder, "pipeline").getPath())));
    }

    private Dataset<Row> streamed(Transformer model, File folder) throws TimeoutException, StreamingQueryException {
        String files = new File(folder, "rows").getPath();
        table.write().parquet(files);
        model.transform(spark.readStream().schema(table.schema()).parquet(files))
                .writeStream()
                .format("memory")
                .queryName("streamed")
                .trigger(Trigger.AvailableNow())
                .start()
                .awaitTermination();
        return spark.table("streamed");
    }

    private String scores(Transformer model) {
        return scores(model.transform(table));
    }

    /** Hashes the bits of every column, since Java versions print some doubles differently. */
    private static String scores(Dataset<Row> scored) {
        return scored.selectExpr("count(*)", "bit_xor(xxhash64(*))").head().mkString(" ");
    }

    private static UUID digest(byte[] bytes) {
        return UUID.nameUUIDFromBytes(bytes);
    }

    private static void print(String name, Object value) {
        System.out.println(name + "=" + value);
    }
}
