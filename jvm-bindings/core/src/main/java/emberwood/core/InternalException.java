package emberwood.core;

/** A bug in Emberwood, such as a panic in the native library. The JVM is unharmed. */
public final class InternalException extends EmberwoodException {
    private static final long serialVersionUID = 1L;

    public InternalException(String message) {
        super(message);
    }
}
