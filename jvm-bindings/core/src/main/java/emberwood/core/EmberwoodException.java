package emberwood.core;

/** The base of Emberwood's errors. The first line of a message names the cause. */
public abstract class EmberwoodException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    EmberwoodException(String message) {
        super(message);
    }

    EmberwoodException(String message, Throwable cause) {
        super(message, cause);
    }
}
