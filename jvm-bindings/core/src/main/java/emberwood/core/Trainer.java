package emberwood.core;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * One fit: {@link #push} every batch, {@link #prepare}, call {@link #boostRound} until {@link #isDone}, and
 * {@link #finish}. The caller runs the loop, so it can stop between any two rounds. Calls in another order throw
 * {@link IllegalStateException}, and so do calls after a failed step.
 */
public final class Trainer implements AutoCloseable {
    private final long handle;

    private Trainer(long handle) {
        this.handle = handle;
    }

    /** The label is the index of a numeric, boolean or text column. Its distinct values are the classes. */
    public static Builder classifier(Schema schema, int label) {
        return new Builder(schema, label, true);
    }

    /** The label is the index of a numeric column. */
    public static Builder regressor(Schema schema, int label) {
        return new Builder(schema, label, false);
    }

    /** Copies a batch that has this trainer's schema. */
    public void push(byte[] batch) {
        Native.trainerPush(handle, batch);
    }

    /** Picks the device and bins the rows. Returns the name of the device. */
    public String prepare() {
        return Native.trainerPrepare(handle);
    }

    public boolean isDone() {
        return Native.trainerIsDone(handle);
    }

    public void boostRound() {
        Native.trainerBoostRound(handle);
    }

    /** Releases the rows and returns the rounds trained so far. The caller closes the model. */
    public Model finish() {
        return new Model(Native.trainerFinish(handle));
    }

    @Override
    public void close() {
        Native.close(handle);
    }

    /** Every column but the label and the weight is a feature: plain columns, or one column of lists or vectors. */
    public static final class Builder {
        private static final int NONE = -1;

        private final Schema schema;
        private final int label;
        private final boolean classification;
        private int weight = NONE;
        private List<String> slotNames = Collections.emptyList();
        private Map<String, ?> parameters = Collections.emptyMap();
        private Placement placement = Placement.wholeMachine();

        private Builder(Schema schema, int label, boolean classification) {
            this.schema = schema;
            this.label = checked(label);
            this.classification = classification;
        }

        /** The index of a numeric column of row weights. */
        public Builder weight(int column) {
            weight = checked(column);
            return this;
        }

        /** Names for the slots of a list or vector. The default is {@code column[0]}, {@code column[1]} and so on. */
        public Builder slotNames(List<String> names) {
            slotNames = names;
            return this;
        }

        /** Values by name or alias. */
        public Builder parameters(Map<String, ?> values) {
            parameters = values;
            return this;
        }

        public Builder placement(Placement where) {
            placement = where;
            return this;
        }

        public Trainer open() {
            NativeLibrary.load();
            int[] features = IntStream.range(0, schema.size())
                    .filter(column -> column != label && column != weight)
                    .toArray();
            return new Trainer(Native.trainerOpen(
                    Parameters.flatten(parameters),
                    placement,
                    schema,
                    classification,
                    features,
                    label,
                    weight,
                    slotNames.toArray(new String[0])));
        }

        private int checked(int column) {
            if (column < 0 || column >= schema.size()) {
                throw new IndexOutOfBoundsException("No column " + column + " among " + schema.size());
            }
            return column;
        }
    }
}
