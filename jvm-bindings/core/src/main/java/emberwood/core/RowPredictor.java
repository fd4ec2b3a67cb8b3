package emberwood.core;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/**
 * Scores one row at a time on the calling thread, and gives exactly what a batch would. Threads may share it. Only the
 * features that some split uses are read.
 *
 * <p>Each method ends with the row's base margins: none, or one for each output. A value may be null or NaN for missing.
 * Otherwise it is a {@code Number} or a {@code Boolean}, a {@code String}, a {@code LocalDate}, an {@code Instant} or
 * a {@code LocalDateTime}, as {@link ModelHeader#featureKinds} says.
 */
public final class RowPredictor implements AutoCloseable {
    private final FeatureReader[] readers;
    private final int features;
    private final int outputs;
    private final double absent;
    private final Predictor predictor;

    RowPredictor(Model model) {
        ModelHeader header = model.header();
        double[] markers = Native.modelMarkers(model.handle);
        readers = IntStream.of(header.usedFeatures())
                .mapToObj(feature -> new FeatureReader(model, header, feature, markers))
                .toArray(FeatureReader[]::new);
        features = header.featureNames().size();
        outputs = header.outputs();
        absent = header.absentIsMissing() ? Double.NaN : 0;
        predictor = model.predictor(
                Collections.singletonMap("device", "cpu"), new Placement("the calling thread", 1, OptionalInt.empty()));
    }

    /** Takes values by their features' exact names. A feature that is missing needs a key too, with null. */
    public Scores score(Map<String, ?> row, double... baseMargins) {
        double[] values = new double[readers.length];
        for (int place = 0; place < values.length; place++) {
            String name = readers[place].name;
            Object value = row.get(name);
            if (value == null && !row.containsKey(name)) {
                throw new DataException("the row lacks the model's feature '" + name + "'; give null if it is missing");
            }
            values[place] = readers[place].read(value);
        }
        return run(values, baseMargins);
    }

    /** Takes values in the order of {@link ModelHeader#featureNames}. */
    public Scores score(List<?> row, double... baseMargins) {
        checkSize(row.size());
        double[] values = new double[readers.length];
        for (int place = 0; place < values.length; place++) {
            values[place] = readers[place].read(row.get(readers[place].index));
        }
        return run(values, baseMargins);
    }

    /** The same, for a model whose features are numbers. */
    public Scores score(double[] row, double... baseMargins) {
        checkSize(row.length);
        double[] values = new double[readers.length];
        for (int place = 0; place < values.length; place++) {
            values[place] = readers[place].read(row[readers[place].index]);
        }
        return run(values, baseMargins);
    }

    /** Takes a sparse vector. An entry that it leaves out is zero, unless {@link ModelHeader#absentIsMissing}. */
    public Scores scoreSparse(int size, int[] indices, double[] entries, double... baseMargins) {
        checkSize(size);
        boolean isSound = indices.length == entries.length;
        for (int entry = 0; entry < indices.length; entry++) {
            isSound &= indices[entry] > (entry == 0 ? -1 : indices[entry - 1]) && indices[entry] < size;
        }
        if (!isSound) {
            throw new DataException("a sparse row needs one index for each value, ascending and below " + size);
        }
        double[] values = new double[readers.length];
        for (int place = 0; place < values.length; place++) {
            int entry = Arrays.binarySearch(indices, readers[place].index);
            values[place] = readers[place].read(entry < 0 ? absent : entries[entry]);
        }
        return run(values, baseMargins);
    }

    @Override
    public void close() {
        predictor.close();
    }

    private void checkSize(int size) {
        if (size != features) {
            throw new DataException("a row has " + size + " values where " + features + " are expected");
        }
    }

    private Scores run(double[] values, double[] baseMargins) {
        double[] margins = new double[outputs];
        double[] responses = new double[outputs];
        double[] added = baseMargins.length == 0 ? null : baseMargins;
        Native.predictorScoreRow(predictor.handle, values, added, margins, responses);
        return new Scores(margins, responses, outputs);
    }
}
