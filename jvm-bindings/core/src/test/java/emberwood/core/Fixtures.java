package emberwood.core;

import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** A regression whose label steps from 0 to 10 as its one feature reaches 50. */
final class Fixtures {
    static final Placement ONE_CORE = new Placement("the test", 1, OptionalInt.empty());
    static final Map<String, Object> EXACT = Map.of("device", "cpu", "numRounds", 3, "eta", 1, "lambda", 0);

    private Fixtures() {}

    static BatchWriter features(int rows) {
        BatchWriter writer = new BatchWriter();
        ColumnWriter.Ints x = writer.add("x", new ColumnWriter.Ints());
        IntStream.range(0, rows).forEach(x::append);
        return writer;
    }

    static BatchWriter labelled(BatchWriter features, int rows) {
        ColumnWriter.Doubles y = features.add("y", new ColumnWriter.Doubles());
        IntStream.range(0, rows).forEach(row -> y.append(row < 50 ? 0 : 10));
        return features;
    }

    /** The last column is the label. */
    static Trainer filled(BatchWriter rows, Map<String, ?> parameters) {
        Trainer trainer = Trainer.regressor(rows.schema(), rows.schema().size() - 1)
                .parameters(parameters)
                .placement(ONE_CORE)
                .open();
        try {
            trainer.push(rows.finish());
            return trainer;
        } catch (RuntimeException error) {
            trainer.close();
            throw error;
        }
    }

    static Model train(BatchWriter rows, Map<String, ?> parameters) {
        try (Trainer trainer = filled(rows, parameters)) {
            return trainer.train();
        }
    }

    static Model stepModel() {
        return train(labelled(features(100), 100), EXACT);
    }
}
