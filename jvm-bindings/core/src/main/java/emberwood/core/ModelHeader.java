package emberwood.core;

import java.io.Serializable;
import java.util.AbstractList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.DoubleStream;

/** What a model takes and gives. It holds no native memory. */
public final class ModelHeader implements Serializable {
    private static final long serialVersionUID = 1L;

    private final String objective;
    private final String[] featureNames;
    private final String[] featureKinds;
    private final int slots;
    private final Serializable[] classes;
    private final int outputs;
    private final int trees;
    private final int[] usedFeatures;
    private final int bestRound;
    private final boolean needsBaseMargins;
    private final boolean absentIsMissing;

    /**
     * Called by the native library, which gives the classes, if any, in one of three forms. Unless {@code slots} is 0,
     * the one name and kind are those of a column with that many unnamed slots, of which there may be millions.
     */
    private ModelHeader(
            String objective,
            String[] featureNames,
            String[] featureKinds,
            int slots,
            double[] numberClasses,
            String[] textClasses,
            boolean booleanClasses,
            int outputs,
            int trees,
            int[] usedFeatures,
            int bestRound,
            boolean needsBaseMargins,
            boolean absentIsMissing) {
        this.objective = objective;
        this.featureNames = featureNames;
        this.featureKinds = featureKinds;
        this.slots = slots;
        if (booleanClasses) {
            classes = new Boolean[] {false, true};
        } else if (textClasses.length > 0) {
            classes = textClasses;
        } else {
            classes = DoubleStream.of(numberClasses).boxed().toArray(Double[]::new);
        }
        this.outputs = outputs;
        this.trees = trees;
        this.usedFeatures = usedFeatures;
        this.bestRound = bestRound;
        this.needsBaseMargins = needsBaseMargins;
        this.absentIsMissing = absentIsMissing;
    }

    public String objective() {
        return objective;
    }

    public Task task() {
        if (classes.length > 0) {
            return Task.CLASSIFICATION;
        }
        return objective.startsWith("rank:") ? Task.RANKING : Task.REGRESSION;
    }

    /** False if the features are the unnamed slots of a list or vector. */
    public boolean hasFeatureNames() {
        return slots == 0;
    }

    /** Unnamed slots are {@code column[0]}, {@code column[1]} and so on. */
    public List<String> featureNames() {
        return new AbstractList<String>() {
            @Override
            public String get(int index) {
                if (index < 0 || index >= size()) {
                    throw new IndexOutOfBoundsException("No feature " + index + " among " + size());
                }
                return hasFeatureNames() ? featureNames[index] : featureNames[0] + "[" + index + "]";
            }

            @Override
            public int size() {
                return hasFeatureNames() ? featureNames.length : slots;
            }
        };
    }

    /** For each feature: {@code number}, {@code date}, {@code timestamp}, {@code local_timestamp}, {@code text} or {@code nominal}. */
    public List<String> featureKinds() {
        return hasFeatureNames()
                ? Collections.unmodifiableList(Arrays.asList(featureKinds))
                : Collections.nCopies(slots, featureKinds[0]);
    }

    /** The label of each class, in ascending order: all Double, all Boolean or all String. Empty for regression. */
    public List<Object> classes() {
        return Collections.<Object>unmodifiableList(Arrays.asList(classes));
    }

    /** Scores for each row: one for each target, quantile or class, but one for {@code binary:logistic}. */
    public int outputs() {
        return outputs;
    }

    public int trees() {
        return trees;
    }

    /** The features that some split reads, ascending. */
    public int[] usedFeatures() {
        return usedFeatures.clone();
    }

    /** Whether it was trained with base margins, and so refuses to score without them. */
    public boolean needsBaseMargins() {
        return needsBaseMargins;
    }

    /** Whether an entry that a sparse row leaves out is missing, as in a model from XGBoost, rather than zero. */
    public boolean absentIsMissing() {
        return absentIsMissing;
    }

    /** The number of rounds that early stopping kept, if it was used. */
    public OptionalInt bestRound() {
        return bestRound < 0 ? OptionalInt.empty() : OptionalInt.of(bestRound);
    }
}
