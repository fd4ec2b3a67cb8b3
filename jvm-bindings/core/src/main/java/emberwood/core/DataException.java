package emberwood.core;

/** The input cannot be trained on or scored. */
public final class DataException extends EmberwoodException {
    private static final long serialVersionUID = 1L;

    public DataException(String message) {
        super(message);
    }
}
