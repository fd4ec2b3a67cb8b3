package emberwood.core;

/** Native memory could not be allocated, on the host or on a GPU. The JVM's heap is not involved. */
public final class OutOfMemoryException extends EmberwoodException {
    private static final long serialVersionUID = 1L;

    private final String worker;
    private final String device;
    private final String phase;
    private final String purpose;
    private final long freeBytes;
    private final long requestedBytes;
    private final long totalBytes;

    OutOfMemoryException(
            String message,
            String worker,
            String device,
            String phase,
            String purpose,
            long freeBytes,
            long requestedBytes,
            long totalBytes) {
        super(message);
        this.worker = worker;
        this.device = device;
        this.phase = phase;
        this.purpose = purpose;
        this.freeBytes = freeBytes;
        this.requestedBytes = requestedBytes;
        this.totalBytes = totalBytes;
    }

    /** The name of the worker, as given to its {@link Placement}. */
    public String getWorker() {
        return worker;
    }

    /** {@code host}, or a GPU such as {@code cuda:0 (Tesla T4)}. */
    public String getDevice() {
        return device;
    }

    /** The step of the work that needed the memory. */
    public String getPhase() {
        return phase;
    }

    /** What the memory was to hold. */
    public String getPurpose() {
        return purpose;
    }

    public long getFreeBytes() {
        return freeBytes;
    }

    public long getRequestedBytes() {
        return requestedBytes;
    }

    /** The device's capacity, or the budget where that was the limit. */
    public long getTotalBytes() {
        return totalBytes;
    }
}
