package emberwood.core;

/** Describes one worker's rows for a {@link MemoryPlan}. */
public final class TableSize {
    // The native library reads these fields by name, and checks them.
    private final int task;
    private final long rows;
    private final long features;
    private long validationRows;
    private long classes = 2;
    private long labelColumns = 1;
    private boolean isWeighted;
    private boolean hasBaseMargins;

    public TableSize(Task task, long rows, int features) {
        this.task = task.ordinal();
        this.rows = rows;
        this.features = features;
    }

    /** Beyond the training rows. */
    public TableSize validationRows(long count) {
        validationRows = count;
        return this;
    }

    /** For classification. The default is 2. */
    public TableSize classes(int count) {
        classes = count;
        return this;
    }

    public TableSize labelColumns(int count) {
        labelColumns = count;
        return this;
    }

    public TableSize weights(boolean arePresent) {
        isWeighted = arePresent;
        return this;
    }

    public TableSize baseMargins(boolean arePresent) {
        hasBaseMargins = arePresent;
        return this;
    }
}
