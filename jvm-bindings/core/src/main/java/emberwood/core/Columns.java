package emberwood.core;

import java.util.stream.IntStream;
import java.util.stream.Stream;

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

    /** Those of {@code count} columns that are left to be features. */
    int[] withoutPart(int count) {
        boolean[] hasPart = new boolean[count];
        Stream.of(label, moreLabels, weight, group, baseMargins, validation)
                .flatMapToInt(IntStream::of)
                .forEach(column -> hasPart[column] = true);
        return IntStream.range(0, count).filter(column -> !hasPart[column]).toArray();
    }
}
