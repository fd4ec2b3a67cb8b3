package app;

import emberwood.core.BatchWriter;
import emberwood.core.ColumnWriter;
import emberwood.core.Model;
import emberwood.core.Placement;
import emberwood.core.Predictor;
import emberwood.core.Schema;
import emberwood.core.Scores;
import emberwood.core.Task;
import emberwood.core.Trainer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;

/**
 * Trains without Spark, once for each argument, such as {@code objective=count:poisson,maxDepth=3}. It prints the
 * processor, and then hashes that must be the same on every platform.
 */
public final class CoreSmoke {
    private static final int ROWS = 5000;
    private static final int NUMBERS = 20;

    private final Schema schema;
    private final byte[] batch;

    /** Always the same rows: numbers with some missing, a text, and a label from 0 to 3. */
    private CoreSmoke(boolean labelled) {
        BatchWriter writer = new BatchWriter();
        Random random = new Random(1);
        double[] signals = new double[ROWS];
        for (int feature = 0; feature < NUMBERS; feature++) {
            ColumnWriter.Doubles column = writer.add("x" + feature, new ColumnWriter.Doubles());
            for (int row = 0; row < ROWS; row++) {
                double value = random.nextDouble();
                column.append(random.nextInt(10) == 0 ? Double.NaN : value);
                signals[row] = 0.5 * signals[row] + value;
            }
        }
        ColumnWriter.Texts kinds = writer.add("kind", new ColumnWriter.Texts());
        Arrays.stream(signals).forEach(signal -> kinds.append("k" + (int) (4 * signal + random.nextInt(9))));
        if (labelled) {
            ColumnWriter.Ints labels = writer.add("label", new ColumnWriter.Ints());
            Arrays.stream(signals).forEach(signal -> labels.append((int) (2 * signal)));
        }
        schema = writer.schema();
        batch = writer.finish();
    }

    public static void main(String[] args) {
        System.out.println(System.getProperty("os.arch"));
        for (String argument : args) {
            Map<String, String> parameters = new HashMap<>();
            Arrays.stream(argument.split(","))
                    .map(pair -> pair.split("="))
                    .forEach(pair -> parameters.put(pair[0], pair[1]));
            try (Model model = new CoreSmoke(true).train(parameters)) {
                System.out.println(UUID.nameUUIDFromBytes(model.toBytes()) + " " + new CoreSmoke(false).score(model));
            }
        }
    }

    private Model train(Map<String, String> parameters) {
        Task task = "multi:softprob".equals(parameters.get("objective")) ? Task.CLASSIFICATION : Task.REGRESSION;
        try (Trainer trainer =
                Trainer.of(task, schema, NUMBERS + 1).parameters(parameters).open()) {
            trainer.push(batch);
            trainer.prepare();
            while (!trainer.isDone()) {
                trainer.boostRound();
            }
            return trainer.finish();
        }
    }

    private String score(Model model) {
        try (Predictor predictor = model.predictor(schema, new HashMap<>(), Placement.wholeMachine())) {
            Scores scores = predictor.score(batch);
            double[] responses = IntStream.range(0, ROWS)
                    .mapToDouble(row -> scores.response(row, 0))
                    .toArray();
            return Arrays.hashCode(responses) + " " + Arrays.hashCode(predictor.contributions(batch, null));
        }
    }
}
