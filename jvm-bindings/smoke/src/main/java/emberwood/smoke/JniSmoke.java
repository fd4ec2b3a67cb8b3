package emberwood.smoke;

import emberwood.core.BatchWriter;
import emberwood.core.ColumnWriter;
import emberwood.core.EmberwoodException;
import emberwood.core.Model;
import emberwood.core.Placement;
import emberwood.core.Predictor;
import emberwood.core.Schema;
import emberwood.core.Scores;
import emberwood.core.Trainer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/** Trains and scores through JNI on a GPU and on the CPU, and fails unless the results are the same. */
public final class JniSmoke {
    private static final int ROWS = 10_000;
    private static final int FEATURES = 8;

    private final byte[] model;
    private final double[] margins;

    private JniSmoke(String device) {
        Map<String, Object> parameters = new HashMap<>();
        parameters.put("device", device);
        parameters.put("numRounds", 5);

        Rows labelled = new Rows(true);
        Rows unlabelled = new Rows(false);
        try (Trainer trainer = Trainer.classifier(labelled.schema, FEATURES)
                .parameters(parameters)
                .open()) {
            trainer.push(labelled.batch);
            System.out.println("Training on " + trainer.prepare());
            while (!trainer.isDone()) {
                trainer.boostRound();
            }
            try (Model trained = trainer.finish();
                    Predictor predictor = trained.predictor(unlabelled.schema, parameters, Placement.wholeMachine())) {
                Scores scores = predictor.score(unlabelled.batch);
                model = trained.toBytes();
                margins = IntStream.range(0, ROWS)
                        .mapToDouble(row -> scores.margin(row, 0))
                        .toArray();
            }
        }
    }

    public static void main(String[] args) {
        try {
            JniSmoke gpu = new JniSmoke("cuda");
            JniSmoke cpu = new JniSmoke("cpu");
            if (!Arrays.equals(gpu.model, cpu.model)) {
                fail("the GPU and the CPU trained different models");
            }
            if (!Arrays.equals(gpu.margins, cpu.margins)) {
                fail("the GPU and the CPU gave different predictions");
            }
            System.out.println("JNI smoke test passed: the same model and predictions on the GPU and the CPU");
        } catch (EmberwoodException error) {
            fail(error.getMessage());
        }
    }

    private static void fail(String reason) {
        System.err.println("JNI smoke test failed: " + reason);
        System.exit(1);
    }

    /** Always the same features, a tenth of them missing. */
    private static final class Rows {
        final Schema schema;
        final byte[] batch;

        Rows(boolean labelled) {
            BatchWriter writer = new BatchWriter();
            Random random = new Random(1);
            double[] signals = new double[ROWS];
            for (int feature = 0; feature < FEATURES; feature++) {
                ColumnWriter.Doubles column = writer.add("x" + feature, new ColumnWriter.Doubles());
                for (int row = 0; row < ROWS; row++) {
                    double value = random.nextGaussian();
                    column.append(random.nextInt(10) == 0 ? Double.NaN : value);
                    signals[row] = 0.5 * signals[row] * value + value;
                }
            }
            if (labelled) {
                ColumnWriter.Booleans labels = writer.add("label", new ColumnWriter.Booleans());
                Arrays.stream(signals).forEach(signal -> labels.append(signal > 0));
            }
            schema = writer.schema();
            batch = writer.finish();
        }
    }
}
