package emberwood.core;

/** A model's results for one row or several. */
public final class Scores {
    private final double[] margins;
    private final double[] responses;
    private final int outputs;

    /** The arrays are row-major. The native library calls it too. */
    Scores(double[] margins, double[] responses, int outputs) {
        this.margins = margins;
        this.responses = responses;
        this.outputs = outputs;
    }

    public int rows() {
        return margins.length / outputs;
    }

    /** As {@link ModelHeader#outputs}. */
    public int outputs() {
        return outputs;
    }

    /** The sum of the trees, before the objective's link function. */
    public double margin(int row, int output) {
        return margins[index(row, output)];
    }

    /** The predicted value or probability. With {@code binary:logistic} it is that of the second class. */
    public double response(int row, int output) {
        return responses[index(row, output)];
    }

    private int index(int row, int output) {
        if (output < 0 || output >= outputs) {
            throw new IndexOutOfBoundsException("No output " + output + " among " + outputs);
        }
        return row * outputs + output;
    }
}
