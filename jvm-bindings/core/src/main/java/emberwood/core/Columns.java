package emberwood.core;

/** Which of a batch's columns play which part. The native library reads these fields by name. */
final class Columns {
    int[] features = {};
    int[] label = {};
    int[] moreLabels = {};
    int[] weight = {};
    int[] group = {};
    int[] baseMargins = {};
    int[] validation = {};

    /** Numbers of features, rather than of columns. */
    int[] nominal = {};

    String[] slotNames = {};
    boolean isQuantised;
    double[][] cuts;
}
