package emberwood.core;

import java.io.Serializable;

/**
 * The objective's own metric over one worker's training rows is the total divided by the weight. The weight is 0
 * where that takes other workers, as in ranking.
 */
public final class Loss implements Serializable {
    private static final long serialVersionUID = 1L;

    private final String name;
    private final double total;
    private final double weight;

    /** Called by the native library. */
    private Loss(String name, double total, double weight) {
        this.name = name;
        this.total = total;
        this.weight = weight;
    }

    public String name() {
        return name;
    }

    public double total() {
        return total;
    }

    public double weight() {
        return weight;
    }
}
