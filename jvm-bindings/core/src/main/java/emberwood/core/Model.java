package emberwood.core;

import java.util.Map;

/** A trained model. Threads may share it. */
public final class Model implements AutoCloseable {
    private final long handle;

    Model(long handle) {
        this.handle = handle;
    }

    /** @throws ModelException if the bytes are damaged or come from a newer version */
    public static Model fromBytes(byte[] bytes) {
        NativeLibrary.load();
        return new Model(Native.modelOpen(bytes));
    }

    /** The versioned, checksummed form for storage. */
    public byte[] toBytes() {
        return Native.modelBytes(handle);
    }

    public ModelHeader header() {
        return Native.modelHeader(handle);
    }

    /**
     * Opens a predictor, which keeps working after this model is closed.
     *
     * @param schema only the features, in the order that they were trained in
     * @param parameters {@code device}, {@code numThreads} and the memory budgets; others have no effect
     */
    public Predictor predictor(Schema schema, Map<String, ?> parameters, Placement placement) {
        return new Predictor(Native.predictorOpen(handle, Parameters.flatten(parameters), placement, schema));
    }

    @Override
    public void close() {
        Native.close(handle);
    }
}
