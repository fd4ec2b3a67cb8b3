package emberwood.core;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** The memory that one worker of a fit would take. {@code docs/memory.md} explains the parts. */
public final class MemoryPlan {
    private final String text;
    private final String binResidence;
    private final Map<String, Long> host = new LinkedHashMap<>();
    private final Map<String, Long> gpu = new LinkedHashMap<>();
    private final long peakHostBytes;
    private final long diskBytes;

    /** Called by the native library. The host's purposes come before the GPU's. */
    private MemoryPlan(
            String text,
            String binResidence,
            String[] purposes,
            long[] bytes,
            int hostPurposes,
            long peakHostBytes,
            long diskBytes) {
        this.text = text;
        this.binResidence = binResidence;
        for (int index = 0; index < purposes.length; index++) {
            if (bytes[index] > 0) {
                (index < hostPurposes ? host : gpu).merge(purposes[index], bytes[index], Long::sum);
            }
        }
        this.peakHostBytes = peakHostBytes;
        this.diskBytes = diskBytes;
    }

    /**
     * Plans without reading any rows, as if every feature were a dense float that fills {@code maxBin}.
     *
     * @throws OutOfMemoryException if a budget among the parameters is below the minimum
     */
    public static MemoryPlan of(TableSize table, Map<String, ?> parameters, Placement placement) {
        NativeLibrary.load();
        return Native.memoryPlan(Parameters.flatten(parameters), placement, table);
    }

    /** What the host holds through the rounds, by purpose. */
    public Map<String, Long> hostBytes() {
        return Collections.unmodifiableMap(host);
    }

    /** The same for the GPU. Empty unless {@code device} is {@code cuda}. */
    public Map<String, Long> gpuBytes() {
        return Collections.unmodifiableMap(gpu);
    }

    /** Covers the time before the rounds too, when the host holds raw values. */
    public long peakHostBytes() {
        return peakHostBytes;
    }

    public long diskBytes() {
        return diskBytes;
    }

    /** {@code resident} on the device that trains, or paged from the {@code host} or the {@code disk}. */
    public String binResidence() {
        return binResidence;
    }

    /** The lines that a fit logs. */
    @Override
    public String toString() {
        return text;
    }
}
