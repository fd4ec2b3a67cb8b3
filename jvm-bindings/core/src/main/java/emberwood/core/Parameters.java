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

    static String[] flatten(Map<String, ?> parameters) {
        return parameters.entrySet().stream()
                .flatMap(entry -> Stream.of(entry.getKey(), String.valueOf(entry.getValue())))
                .toArray(String[]::new);
    }
}
