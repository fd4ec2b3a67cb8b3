package emberwood.core;

import java.util.Map;
import java.util.stream.Stream;

/** Checks parameters against the native library's table, which {@code docs/parameters.md} lists. */
public final class Parameters {
    private Parameters() {}

    /**
     * Returns Emberwood's own name for a parameter, such as {@code learningRate} for {@code eta}.
     *
     * @throws ParameterException if the name is unknown; the message suggests the nearest
     */
    public static String resolve(String name) {
        NativeLibrary.load();
        return Native.resolveParameter(name);
    }

    /** @throws ParameterException if a name is unknown or a value is not allowed */
    public static void check(Map<String, ?> parameters) {
        NativeLibrary.load();
        Native.checkParameters(flatten(parameters));
    }

    /**
     * Describes the memory that these parameters would take on a table of this size, without training.
     *
     * @param classes 0 for regression
     * @throws OutOfMemoryException if a budget among the parameters is below the minimum
     */
    public static String memoryPlan(
            Map<String, ?> parameters, Placement placement, long rows, int features, int classes, boolean isWeighted) {
        NativeLibrary.load();
        return Native.memoryPlan(flatten(parameters), placement, rows, features, classes, isWeighted);
    }

    static String[] flatten(Map<String, ?> parameters) {
        return parameters.entrySet().stream()
                .flatMap(entry -> Stream.of(entry.getKey(), String.valueOf(entry.getValue())))
                .toArray(String[]::new);
    }
}
