package emberwood.core;

import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * Opens a trainer for batches. Every column but the label and the weight is a feature: plain columns, or one column of
 * lists, vectors or packed bytes.
 */
public final class BatchBuilder extends TrainerBuilder<BatchBuilder> {
    private static final int NONE = -1;

    private final Schema schema;
    private final int label;
    private final boolean classification;
    private int weight = NONE;
    private List<String> slotNames = Collections.emptyList();
    private boolean isQuantised;
    private double[][] cuts;

    BatchBuilder(Schema schema, int label, boolean classification) {
        this.schema = schema;
        this.label = checked(label);
        this.classification = classification;
    }

    /** The index of a numeric column of row weights. */
    public BatchBuilder weight(int column) {
        weight = checked(column);
        return this;
    }

    /** Names for the slots of a list or vector. The default is {@code column[0]}, {@code column[1]} and so on. */
    public BatchBuilder slotNames(List<String> names) {
        slotNames = names;
        return this;
    }

    /** The features are bin codes, whole numbers from 0 to 65,534, so nothing is sketched. The model scores codes. */
    public BatchBuilder quantised() {
        isQuantised = true;
        return this;
    }

    /**
     * As {@link #quantised()}, but the model scores raw values.
     *
     * @param featureCuts for each feature, the ascending values at which its code rises by one
     */
    public BatchBuilder quantised(double[][] featureCuts) {
        cuts = Objects.requireNonNull(featureCuts);
        return quantised();
    }

    @Override
    BatchBuilder self() {
        return this;
    }

    @Override
    long open(String[] parameters, Placement placement, long team) {
        int[] features = IntStream.range(0, schema.size())
                .filter(column -> column != label && column != weight)
                .toArray();
        String[] names = slotNames.toArray(new String[0]);
        return Native.trainerOpen(
                parameters, placement, team, schema, classification, features, label, weight, names, isQuantised, cuts);
    }

    private int checked(int column) {
        if (column < 0 || column >= schema.size()) {
            throw new IndexOutOfBoundsException("No column " + column + " among " + schema.size());
        }
        return column;
    }
}
