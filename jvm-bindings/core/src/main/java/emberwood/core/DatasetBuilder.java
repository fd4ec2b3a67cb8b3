package emberwood.core;

/** Opens a trainer for a saved data set. It refuses another value for what the data set has frozen. */
public final class DatasetBuilder extends TrainerBuilder<DatasetBuilder> {
    private final Manifest manifest;
    private final Task task;

    DatasetBuilder(Task task, Manifest manifest) {
        this.manifest = manifest;
        this.task = task;
    }

    @Override
    DatasetBuilder self() {
        return this;
    }

    @Override
    long open(String[] parameters, Placement placement, long team, long start) {
        return Native.trainerOpenDataset(parameters, placement, team, task.ordinal(), start, manifest.bytes);
    }
}
