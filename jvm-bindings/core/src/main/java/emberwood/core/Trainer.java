package emberwood.core;

import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * One fit: {@link #push} every batch, {@link #prepare}, call {@link #boostRound} until {@link #isDone}, and
 * {@link #finish}. The caller runs the loop, so it can stop between any two rounds. Calls in another order throw
 * {@link IllegalStateException}, and so do calls after a failed step.
 *
 * <p>The workers of a {@link Team} each push their own rows, if any, and make the same calls after that. All end with
 * the same model. A worker whose step throws should {@link Team#abort} the team, to tell the others why.
 */
public final class Trainer implements AutoCloseable {
    private final long handle;
    private final Team team;
    private final CustomObjective objective;
    private final CustomMetric metric;

    Trainer(long handle, Team team, CustomObjective objective, CustomMetric metric) {
        this.handle = handle;
        this.team = team;
        this.objective = objective;
        this.metric = metric;
    }

    /** The label is the index of a column. Ranking also needs a {@link BatchBuilder#group}. */
    public static BatchBuilder of(Task task, Schema schema, int label) {
        return new BatchBuilder(task, schema, label);
    }

    /** The label is the name of a column. Ranking also needs a {@link ArrowBuilder#group}. */
    public static ArrowBuilder of(Task task, ArrowStream rows, String label) {
        return new ArrowBuilder(task, rows, label);
    }

    public static ArrowBuilder classifier(ArrowStream rows, String label) {
        return of(Task.CLASSIFICATION, rows, label);
    }

    public static ArrowBuilder regressor(ArrowStream rows, String label) {
        return of(Task.REGRESSION, rows, label);
    }

    /** For a data set that was saved for this task. Its rows come through {@link #pushPart}. */
    public static DatasetBuilder of(Task task, Manifest manifest) {
        return new DatasetBuilder(task, manifest);
    }

    /** The label is the index of a numeric, boolean or text column. Its distinct values are the classes. */
    public static BatchBuilder classifier(Schema schema, int label) {
        return of(Task.CLASSIFICATION, schema, label);
    }

    /** The label is the index of a numeric column. */
    public static BatchBuilder regressor(Schema schema, int label) {
        return of(Task.REGRESSION, schema, label);
    }

    /** For a data set that a classifier saved. */
    public static DatasetBuilder classifier(Manifest manifest) {
        return of(Task.CLASSIFICATION, manifest);
    }

    /** For a data set that a regressor saved. */
    public static DatasetBuilder regressor(Manifest manifest) {
        return of(Task.REGRESSION, manifest);
    }

    /** Copies a batch that has this trainer's schema. */
    public void push(byte[] batch) {
        Native.trainerPush(handle, batch);
    }

    /** Checks and copies the part at {@code index} in the manifest. Each part must go to one worker of the team. */
    public void pushPart(int index, byte[] bytes) {
        Native.trainerPushPart(handle, index, bytes);
    }

    /**
     * In place of {@link #prepare}: bins the rows, gives this worker's parts to {@code store} by name, and returns the
     * bytes of the {@link Manifest}, which are the same on every worker. Store those last.
     */
    public byte[] saveDataset(BiConsumer<String, byte[]> store) {
        Native.trainerStartSaving(handle);
        for (Native.Part part; (part = Native.trainerNextPart(handle)) != null; ) {
            store.accept(part.name, part.bytes);
        }
        return Native.trainerFinishSaving(handle);
    }

    /** Prepares, runs every round and finishes. The caller closes the model. */
    public Model train() {
        prepare();
        while (!isDone()) {
            boostRound();
        }
        return finish();
    }

    /** Picks the device and bins the rows. Returns the name of the device. */
    public String prepare() {
        return Native.trainerPrepare(handle, null, false);
    }

    /** As {@link #prepare()}, but goes on from a checkpoint. Every worker passes the same one. */
    public String prepare(Resume resume) {
        return Native.trainerPrepare(handle, resume.checkpoint, resume.mustMatch);
    }

    /** Counts those of a checkpoint too, but not those of a starting model. */
    public int roundsDone() {
        return Native.trainerRoundsDone(handle);
    }

    /** Takes a pass over this worker's rows, without the others. */
    public Loss loss() {
        return Native.trainerLoss(handle);
    }

    /** The metrics after each round so far, over all workers. Empty without {@code evalMetric} or validation rows. */
    public List<Series> series() {
        return Arrays.asList(Native.trainerSeries(handle));
    }

    /** The trees so far, with a fingerprint of the rows and parameters. Any one worker can make it. */
    public byte[] checkpoint() {
        return Native.trainerCheckpoint(handle);
    }

    /**
     * Makes a running step, and later ones, throw a {@link PeerException} with this reason, on every worker. Any thread
     * may call it, even after {@link #close}.
     */
    public void abort(String reason) {
        if (team == null) {
            Native.trainerAbort(handle, String.valueOf(reason));
        } else {
            team.abort(reason);
        }
    }

    public boolean isDone() {
        return Native.trainerIsDone(handle);
    }

    /** What a custom objective or metric throws comes out as it is. */
    public void boostRound() {
        Native.trainerBoostRound(handle, objective, metric);
    }

    /** Releases the rows and returns the rounds trained so far. The caller closes the model. */
    public Model finish() {
        return new Model(Native.trainerFinish(handle));
    }

    @Override
    public void close() {
        Native.close(handle);
    }
}
