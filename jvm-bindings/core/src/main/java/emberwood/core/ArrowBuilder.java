package emberwood.core;

import java.util.List;
import java.util.stream.Stream;

/**
 * Trains on an {@link ArrowStream}, whose columns go by their names. {@link #open} reads the stream, and gives a trainer
 * that is ready to be prepared. {@link BatchBuilder} says what each part takes.
 */
public final class ArrowBuilder extends TrainerBuilder<ArrowBuilder> {
    private final Task task;
    private final ArrowStream rows;
    private final List<String> names;
    private final Columns columns = new Columns();
    private int[] features;

    ArrowBuilder(Task task, ArrowStream rows, String label) {
        this.task = task;
        this.rows = rows;
        names = rows.columnNames();
        columns.label = find(label);
    }

    /** The default is every column that is given no other part. */
    public ArrowBuilder features(String... chosen) {
        features = find(chosen);
        return this;
    }

    public ArrowBuilder moreLabels(String... chosen) {
        columns.moreLabels = find(chosen);
        return this;
    }

    public ArrowBuilder weight(String column) {
        columns.weight = find(column);
        return this;
    }

    public ArrowBuilder group(String column) {
        columns.group = find(column);
        return this;
    }

    public ArrowBuilder baseMargins(String... chosen) {
        columns.baseMargins = find(chosen);
        return this;
    }

    public ArrowBuilder validation(String column) {
        columns.validation = find(column);
        return this;
    }

    /** Reads the stream and runs every round. The caller closes the model. */
    public Model train() {
        try (Trainer trainer = open()) {
            return trainer.train();
        }
    }

    @Override
    ArrowBuilder self() {
        return this;
    }

    @Override
    long open(String[] parameters, Placement placement, long team, long start) {
        columns.features = features == null ? columns.withoutPart(names.size()) : features;
        long trainer = Native.trainerOpen(parameters, placement, team, task.ordinal(), start, null, columns);
        try {
            Native.trainerPushStream(trainer, rows.handle);
            return trainer;
        } catch (Throwable error) {
            Native.close(trainer);
            throw error;
        }
    }

    private int[] find(String... chosen) {
        return Stream.of(chosen).mapToInt(this::indexOf).toArray();
    }

    private int indexOf(String name) {
        int index = names.indexOf(name);
        if (index < 0 || index != names.lastIndexOf(name)) {
            throw new DataException("the stream needs one column named '" + name + "', but has " + names);
        }
        return index;
    }
}
