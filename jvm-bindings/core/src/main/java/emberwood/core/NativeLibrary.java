package emberwood.core;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/** Loads the native library from the jar on first use. */
public final class NativeLibrary {
    /** The system property that names the folder to unpack into. The default is {@code java.io.tmpdir}. */
    public static final String FOLDER_PROPERTY = "emberwood.native.dir";

    private static final String NAME = "emberwood_jni";

    /** Null on success. Kept rather than thrown, or later callers would see a bare NoClassDefFoundError. */
    private static final NativeLibraryException FAILURE = tryLoad();

    private NativeLibrary() {}

    /**
     * Loads the library unless it is loaded already. Everything that needs it calls this.
     *
     * @throws NativeLibraryException on every call, if the first one failed
     */
    public static void load() {
        if (FAILURE != null) {
            throw new NativeLibraryException(FAILURE.getMessage(), FAILURE.getCause());
        }
    }

    /** The number of trainers, models and predictors that are open, for finding leaks. */
    public static int openHandles() {
        load();
        return Native.openHandles();
    }

    private static NativeLibraryException tryLoad() {
        String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
        String folder = System.getProperty(FOLDER_PROPERTY, System.getProperty("java.io.tmpdir"));
        String resource = "native/" + platform + "/" + System.mapLibraryName(NAME);
        try (InputStream library = NativeLibrary.class.getResourceAsStream(resource)) {
            if (library == null) {
                return new NativeLibraryException(
                        "This Emberwood jar has no native library for " + platform
                                + ". Run `make jars` on that platform.",
                        null);
            }
            loadCopy(library, Paths.get(folder));
            Native.startLogging(NativeLog.class);
            return null;
        } catch (IOException | UnsatisfiedLinkError error) {
            return new NativeLibraryException(
                    "Cannot load Emberwood's native library from the folder " + folder + " (" + error
                            + "). It needs glibc 2.28 or later."
                            + " If the folder is missing, read-only or mounted noexec, name another with -D"
                            + FOLDER_PROPERTY + "=FOLDER.",
                    error);
        }
    }

    /** A JVM lets only one class loader load a given file, so each gets a copy with a name of its own. */
    private static void loadCopy(InputStream library, Path folder) throws IOException {
        Path copy = Files.createTempFile(folder, NAME, ".so");
        try {
            // Files.copy would replace the file, and so lose its owner-only permissions.
            try (OutputStream output = Files.newOutputStream(copy)) {
                byte[] chunk = new byte[1 << 16];
                for (int length = library.read(chunk); length >= 0; length = library.read(chunk)) {
                    output.write(chunk, 0, length);
                }
            }
            System.load(copy.toAbsolutePath().toString());
        } finally {
            // The mapping outlives the name, so even a killed JVM leaves nothing behind.
            Files.delete(copy);
        }
    }
}
