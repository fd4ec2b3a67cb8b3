package emberwood.core;

import java.io.Serializable;

/** One metric on one kind of rows, after each round. */
public final class Series implements Serializable {
    private static final long serialVersionUID = 1L;

    private final String rows;
    private final String metric;
    private final int earlierRounds;
    private final double[] values;

    /** Called by the native library. */
    private Series(String rows, String metric, int earlierRounds, double[] values) {
        this.rows = rows;
        this.metric = metric;
        this.earlierRounds = earlierRounds;
        this.values = values;
    }

    /** {@code train} or {@code validation}. */
    public String rows() {
        return rows;
    }

    public String metric() {
        return metric;
    }

    /** The rounds that the model had before the first value. */
    public int earlierRounds() {
        return earlierRounds;
    }

    public double[] values() {
        return values.clone();
    }

    @Override
    public String toString() {
        return rows + " " + metric;
    }
}
