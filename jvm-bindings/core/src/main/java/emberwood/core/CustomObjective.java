package emberwood.core;

import java.io.Serializable;

/**
 * A loss of your own. It is called for a block of rows at a time, on the thread that calls {@link Trainer#boostRound}.
 * A row's results must depend on that row alone.
 */
@FunctionalInterface
public interface CustomObjective extends Serializable {
    /**
     * Fills in the loss's first and second derivative by each margin, before weighting. A hessian cannot be negative.
     *
     * @param margins every row's for the first output, then every row's for the second, and so on
     * @param labels in the same way, for each label column; a classifier's are positions among its classes
     */
    void derivatives(double[] margins, double[] labels, float[] gradients, float[] hessians);
}
