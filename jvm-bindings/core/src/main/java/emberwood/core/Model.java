package emberwood.core;

import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** A trained model. Threads may share it. */
public final class Model implements AutoCloseable {
    final long handle;

    Model(long handle) {
        this.handle = handle;
    }

    /** @throws ModelException if the bytes are damaged or come from a newer version */
    public static Model fromBytes(byte[] bytes) {
        NativeLibrary.load();
        return new Model(Native.modelOpen(bytes));
    }

    /**
     * Reads XGBoost's JSON or UBJSON, or LightGBM's text. {@code docs/exchange.md} lists the options.
     *
     * @throws ModelException if the bytes are damaged, or the model would score differently here
     */
    public static Model importFrom(byte[] bytes, Map<String, ?> options) {
        NativeLibrary.load();
        return new Model(Native.modelImport(bytes, Parameters.flatten(options)));
    }

    /**
     * @param options {@code format}, which is {@code json} (the default) or {@code ubj}, and those that
     *     {@code docs/exchange.md} lists
     * @throws ModelException if XGBoost would score it differently
     */
    public byte[] toXGBoost(Map<String, ?> options) {
        return Native.modelExport(handle, Parameters.flatten(options));
    }

    /** The versioned, checksummed form for storage. */
    public byte[] toBytes() {
        return Native.modelBytes(handle);
    }

    public ModelHeader header() {
        return Native.modelHeader(handle);
    }

    /** The metrics that training recorded. With early stopping they go on past the best round. */
    public List<Series> history() {
        return Arrays.asList(Native.modelHistory(handle));
    }

    /**
     * A score for each of {@link ModelHeader#usedFeatures}.
     *
     * @param kind {@code weight}, {@code gain}, {@code total_gain}, {@code cover} or {@code total_cover}, as in XGBoost
     */
    public double[] importance(String kind) {
        return Native.modelImportance(handle, kind);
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
