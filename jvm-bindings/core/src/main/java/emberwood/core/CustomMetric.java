package emberwood.core;

import java.io.Serializable;

/** A metric of your own: the weighted mean of a value for each row. It is called as a {@link CustomObjective} is. */
@FunctionalInterface
public interface CustomMetric extends Serializable {
    /** Fills in one value for each row. */
    void evaluate(double[] margins, double[] labels, double[] values);

    /** Early stopping needs to know. */
    default boolean isHigherBetter() {
        return false;
    }
}
