package emberwood.core;

/** Opens a trainer for a saved data set. It refuses another value for what the data set has frozen. */
public final class DatasetBuilder extends TrainerBuilder<DatasetBuilder> {
    private final Manifest manifest;
    private final boolean classification;

    DatasetBuilder(Manifest manifest, boolean classification) {
        this.manifest = manifest;
        this.classification = classification;
    }

    @Override
    DatasetBuilder self() {
        return this;
    }

    @Override
    long open(String[] parameters, Placement placement, long team) {
        return Native.trainerOpenDataset(parameters, placement, team, classification, manifest.bytes);
    }
}
