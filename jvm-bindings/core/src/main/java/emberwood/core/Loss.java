package emberwood.core;

import java.io.Serializable;
import java.util.OptionalDouble;

/** The objective's own metric over some workers' training rows. */
public final class Loss implements Serializable {
    private static final long serialVersionUID = 1L;

    private final String name;
    private final double total;
    private final double weight;
    private final boolean isRoot;

    /** Called by the native library. */
    private Loss(String name, double total, double weight, boolean isRoot) {
        this.name = name;
        this.total = total;
        this.weight = weight;
        this.isRoot = isRoot;
    }

    public String name() {
        return name;
    }

    /** Over these rows and another worker's. */
    public Loss plus(Loss other) {
        return new Loss(name, total + other.total, weight + other.weight, isRoot);
    }

    /** Empty where a row's loss depends on other workers' rows, as in ranking. */
    public OptionalDouble value() {
        double mean = total / weight;
        return weight > 0 ? OptionalDouble.of(isRoot ? Math.sqrt(mean) : mean) : OptionalDouble.empty();
    }
}
