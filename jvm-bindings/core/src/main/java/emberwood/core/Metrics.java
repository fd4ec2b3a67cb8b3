package emberwood.core;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.LongSupplier;

/** Totals over every fit and predictor in this process. {@code docs/plugin.md} lists them. */
public final class Metrics {
    private Metrics() {}

    /** Each supplier gives the current value, and is cheap to call from any thread. */
    public static Map<String, LongSupplier> byName() {
        NativeLibrary.load();
        Map<String, LongSupplier> metrics = new LinkedHashMap<>();
        for (String name : Native.metricNames()) {
            int index = metrics.size();
            metrics.put(name, () -> Native.metricValue(index));
        }
        return metrics;
    }
}
