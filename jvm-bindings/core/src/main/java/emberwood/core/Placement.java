package emberwood.core;

import java.util.Objects;
import java.util.OptionalInt;

/** The part of a machine that one worker may use. */
public final class Placement {
    // The native library reads these fields by name.
    private final String worker;
    private final int cores;
    private final int gpu;

    /**
     * @param worker what errors call this worker
     * @param cores the number of threads when {@code numThreads} is automatic
     * @param gpu the GPU that {@code device=auto} may use; without one, {@code device=cuda} takes GPU 0
     */
    public Placement(String worker, int cores, OptionalInt gpu) {
        if (cores < 1 || gpu.orElse(0) < 0) {
            throw new IllegalArgumentException("A worker cannot have " + cores + " cores and GPU " + gpu);
        }
        this.worker = Objects.requireNonNull(worker);
        this.cores = cores;
        this.gpu = gpu.orElse(-1);
    }

    /** Every core, and the first GPU. */
    public static Placement wholeMachine() {
        return new Placement("this process", Runtime.getRuntime().availableProcessors(), OptionalInt.of(0));
    }
}
