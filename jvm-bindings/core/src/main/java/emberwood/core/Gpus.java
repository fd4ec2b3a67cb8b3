package emberwood.core;

/** The GPUs that this process can see, by their CUDA numbers. */
public final class Gpus {
    private Gpus() {}

    /**
     * The GPUs that Emberwood has kernels for. Asking takes none of their memory.
     *
     * @throws DeviceException if there is none; the message says what was found and what is needed
     */
    public static int[] supported() {
        NativeLibrary.load();
        return Native.gpusSupported();
    }

    /**
     * Opens a GPU and runs its self-check, so that the first fit need not. Returns its name.
     *
     * @throws DeviceException if it cannot be used
     */
    public static String check(int gpu) {
        requireNumber(gpu);
        NativeLibrary.load();
        return Native.gpuCheck(gpu);
    }

    /**
     * Takes memory from a GPU now, which this process's fits and predictors then allocate from.
     *
     * @throws OutOfMemoryException if the GPU does not have that much free
     */
    public static Reservation reserve(int gpu, long bytes) {
        requireNumber(gpu);
        if (bytes <= 0) {
            throw new IllegalArgumentException("A reservation needs at least one byte, not " + bytes);
        }
        NativeLibrary.load();
        return new Reservation(Native.gpuReserve(gpu, bytes));
    }

    private static void requireNumber(int gpu) {
        if (gpu < 0) {
            throw new IllegalArgumentException("GPUs are numbered from 0, so there is no GPU " + gpu);
        }
    }

    /** Closing gives the memory back, once nothing that was allocated from it is left. */
    public static final class Reservation implements AutoCloseable {
        private final long handle;

        private Reservation(long handle) {
            this.handle = handle;
        }

        @Override
        public void close() {
            Native.close(handle);
        }
    }
}
