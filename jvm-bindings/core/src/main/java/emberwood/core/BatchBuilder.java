package emberwood.core;

import java.util.List;
import java.util.Objects;

/**
 * Opens a trainer for batches. Columns go by their index. Every one that is given no other part is a feature: plain
 * columns, of which texts are categories, or one column of lists, vectors or packed bytes.
 */
public final class BatchBuilder extends TrainerBuilder<BatchBuilder> {
    private final Schema schema;
    private final Task task;
    private final Columns columns = new Columns();

    BatchBuilder(Task task, Schema schema, int label) {
        this.schema = schema;
        this.task = task;
        columns.label = checked(label);
    }

    /** Further targets of a regression, or the upper bound of a survival time. */
    public BatchBuilder moreLabels(int... indices) {
        columns.moreLabels = checked(indices);
        return this;
    }

    /** A numeric column of row weights. */
    public BatchBuilder weight(int column) {
        columns.weight = checked(column);
        return this;
    }

    /** For ranking: a numeric or text column with each row's query. Its rows may be on any workers. */
    public BatchBuilder group(int column) {
        columns.group = checked(column);
        return this;
    }

    /** A numeric column for each output, in place of the intercept. Scoring needs them too. */
    public BatchBuilder baseMargins(int... indices) {
        columns.baseMargins = checked(indices);
        return this;
    }

    /** A boolean column that is true in the rows which only go into the metrics. */
    public BatchBuilder validation(int column) {
        columns.validation = checked(column);
        return this;
    }

    /** The features whose values are the codes of categories, by their position among the features. */
    public BatchBuilder nominal(int... features) {
        columns.nominal = features.clone();
        return this;
    }

    /** Names for the slots of a list or vector. The default is {@code column[0]}, {@code column[1]} and so on. */
    public BatchBuilder slotNames(List<String> names) {
        columns.slotNames = names.toArray(new String[0]);
        return this;
    }

    /** The features are bin codes, whole numbers from 0 to 65,534, so nothing is sketched. The model scores codes. */
    public BatchBuilder quantised() {
        columns.isQuantised = true;
        return this;
    }

    /**
     * As {@link #quantised()}, but the model scores raw values.
     *
     * @param featureCuts for each feature, the ascending values at which its code rises by one
     */
    public BatchBuilder quantised(double[][] featureCuts) {
        columns.cuts = Objects.requireNonNull(featureCuts);
        return quantised();
    }

    @Override
    BatchBuilder self() {
        return this;
    }

    @Override
    long open(String[] parameters, Placement placement, long team, long start) {
        columns.features = columns.withoutPart(schema.size());
        return Native.trainerOpen(parameters, placement, team, task.ordinal(), start, schema, columns);
    }

    private int[] checked(int... indices) {
        for (int column : indices) {
            if (column < 0 || column >= schema.size()) {
                throw new IndexOutOfBoundsException("No column " + column + " among " + schema.size());
            }
        }
        return indices.clone();
    }
}
