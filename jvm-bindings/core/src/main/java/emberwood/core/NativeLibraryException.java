package emberwood.core;

/** The native library could not be loaded. */
public final class NativeLibraryException extends EmberwoodException {
    private static final long serialVersionUID = 1L;

    NativeLibraryException(String message, Throwable cause) {
        super(message, cause);
    }
}
