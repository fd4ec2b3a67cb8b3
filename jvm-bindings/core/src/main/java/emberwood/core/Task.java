package emberwood.core;

/** What a fit learns from its labels. The native library goes by the ordinals. */
public enum Task {
    REGRESSION,
    CLASSIFICATION,
    RANKING
}
