package emberwood.core;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.DoubleStream;

/** What a model takes and gives. It holds no native memory. */
public final class ModelHeader implements Serializable {
    private static final long serialVersionUID = 1L;

    private final String objective;
    private final String[] featureNames;
    private final String[] featureKinds;
    private final Serializable[] classes;
    private final int outputs;
    private final int trees;

    /** Called by the native library, which gives the classes, if any, in one of three forms. */
    private ModelHeader(
            String objective,
            String[] featureNames,
            String[] featureKinds,
            double[] numberClasses,
            String[] textClasses,
            boolean booleanClasses,
            int outputs,
            int trees) {
        this.objective = objective;
        this.featureNames = featureNames;
        this.featureKinds = featureKinds;
        if (booleanClasses) {
            classes = new Boolean[] {false, true};
        } else if (textClasses.length > 0) {
            classes = textClasses;
        } else {
            classes = DoubleStream.of(numberClasses).boxed().toArray(Double[]::new);
        }
        this.outputs = outputs;
        this.trees = trees;
    }

    public String objective() {
        return objective;
    }

    public List<String> featureNames() {
        return Collections.unmodifiableList(Arrays.asList(featureNames));
    }

    /** For each feature: {@code number}, {@code date} or {@code timestamp}. */
    public List<String> featureKinds() {
        return Collections.unmodifiableList(Arrays.asList(featureKinds));
    }

    /** The label of each class, in ascending order: all Double, all Boolean or all String. Empty for regression. */
    public List<Object> classes() {
        return Collections.<Object>unmodifiableList(Arrays.asList(classes));
    }

    /** Scores for each row: one for regression and for {@code binary:logistic}, otherwise one for each class. */
    public int outputs() {
        return outputs;
    }

    public int trees() {
        return trees;
    }
}
