package emberwood.core;

/** Scores batches with a {@link Model}. Threads may share it. */
public final class Predictor implements AutoCloseable {
    private final long handle;

    Predictor(long handle) {
        this.handle = handle;
    }

    /** Scores a batch that has this predictor's schema, in one native call. */
    public Scores score(byte[] batch) {
        return Native.predictorScore(handle, batch);
    }

    @Override
    public void close() {
        Native.close(handle);
    }
}
