package emberwood.core;

import java.nio.file.Path;
import java.util.Objects;
import java.util.OptionalInt;

/** The part of a machine that one worker may use. */
public final class Placement {
    // The native library reads these fields by name.
    private final String worker;
    private final int cores;
    private final int gpu;
    private final long memory;
    private final String spillFolder;
    private final boolean encryptsSpills;

    /**
     * @param worker what errors call this worker
     * @param cores the number of threads when {@code numThreads} is automatic
     * @param gpu the GPU that {@code device=auto} may use; without one, {@code device=cuda} takes GPU 0
     */
    public Placement(String worker, int cores, OptionalInt gpu) {
        this(worker, cores, gpu.orElse(-1), -1, System.getProperty("java.io.tmpdir"), true);
        if (cores < 1 || gpu.orElse(0) < 0) {
            throw new IllegalArgumentException("A worker cannot have " + cores + " cores and GPU " + gpu);
        }
    }

    private Placement(String worker, int cores, int gpu, long memory, String spillFolder, boolean encryptsSpills) {
        this.worker = Objects.requireNonNull(worker);
        this.cores = cores;
        this.gpu = gpu;
        this.memory = memory;
        this.spillFolder = spillFolder;
        this.encryptsSpills = encryptsSpills;
    }

    /** Fits whose {@code memoryBudget} is automatic spill and page to stay within this, together. */
    public Placement withMemory(long bytes) {
        if (bytes < 0) {
            throw new IllegalArgumentException("A worker cannot have " + bytes + " bytes");
        }
        return new Placement(worker, cores, gpu, bytes, spillFolder, encryptsSpills);
    }

    /** Spills go to {@code java.io.tmpdir}, encrypted, unless this says otherwise. */
    public Placement withSpills(Path folder, boolean encrypt) {
        return new Placement(worker, cores, gpu, memory, folder.toString(), encrypt);
    }

    /** Every core, and the first GPU. */
    public static Placement wholeMachine() {
        return new Placement("this process", Runtime.getRuntime().availableProcessors(), OptionalInt.of(0));
    }
}
