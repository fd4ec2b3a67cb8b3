package emberwood.core;

/** Scores batches with a {@link Model}. Threads may share it. */
public final class Predictor implements AutoCloseable {
    private final long handle;

    Predictor(long handle) {
        this.handle = handle;
    }

    /** Scores a batch that has this predictor's schema, in one native call. */
    public Scores score(byte[] batch) {
        return score(batch, null);
    }

    /** @param baseMargins one for each row and output, row by row, to add to the margins; or null */
    public Scores score(byte[] batch, double[] baseMargins) {
        return Native.predictorScore(handle, batch, baseMargins);
    }

    /** For each row, the leaf that it ends in in each tree. */
    public int[] leaves(byte[] batch) {
        return Native.predictorLeaves(handle, batch);
    }

    /**
     * For each row and output: the SHAP value of each of {@link ModelHeader#usedFeatures}, and then the bias. They sum
     * to the margin.
     *
     * @param baseMargins as for {@link #score(byte[], double[])}; they go into the bias
     */
    public double[] contributions(byte[] batch, double[] baseMargins) {
        return Native.predictorContributions(handle, batch, baseMargins);
    }

    @Override
    public void close() {
        Native.close(handle);
    }
}
