package emberwood.core;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** A trained model. Threads may share it. */
public final class Model implements AutoCloseable {
    /** Where a folder that Spark saved has the model's bytes. */
    public static final String FILE_IN_SPARK_FOLDER = "data/model.emberwood";

    final long handle;

    Model(long handle) {
        this.handle = handle;
    }

    /** @throws ModelException if the bytes are damaged or come from a newer version */
    public static Model fromBytes(byte[] bytes) {
        NativeLibrary.load();
        return new Model(Native.modelOpen(bytes));
    }

    /** Reads a file with the bytes of {@link #toBytes}, or a folder that a Spark model was saved to. */
    public static Model load(Path path) throws IOException {
        return fromBytes(Files.readAllBytes(Files.isDirectory(path) ? path.resolve(FILE_IN_SPARK_FOLDER) : path));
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

    /** A text feature's categories, the most frequent first if it was trained here. Empty for any other feature. */
    public List<String> categories(int feature) {
        return Arrays.asList(Native.modelCategories(handle, feature));
    }

    /** Its objective, inputs, size and metrics, and the features with the most gain, in lines of plain text. */
    public String summary() {
        return Native.modelSummary(handle);
    }

    /** One tree, with a line for each node. Trees are numbered from 0, round by round and then output by output. */
    public String treeText(int index) {
        return Native.modelTree(handle, index, false);
    }

    /** The same as data. {@code docs/java.md} lists the keys. */
    public String treeJson(int index) {
        return Native.modelTree(handle, index, true);
    }

    /** Opens a predictor for single rows, which keeps working after this model is closed. */
    public RowPredictor rowPredictor() {
        return new RowPredictor(this);
    }

    /** Opens a predictor for Arrow streams that uses the whole machine. */
    public Predictor predictor() {
        return predictor(Collections.emptyMap(), Placement.wholeMachine());
    }

    /** Opens a predictor for Arrow streams, as {@link #predictor(Schema, Map, Placement)} does for packed batches. */
    public Predictor predictor(Map<String, ?> parameters, Placement placement) {
        return predictor(null, parameters, placement);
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
