package emberwood.core;

import java.io.Serializable;

/** The training loss over one worker's rows. The mean is the workers' totals divided by their weights. */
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
