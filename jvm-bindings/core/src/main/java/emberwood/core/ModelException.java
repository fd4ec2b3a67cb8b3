package emberwood.core;

/** A stored model is damaged, or comes from a newer version. */
public final class ModelException extends EmberwoodException {
    private static final long serialVersionUID = 1L;

    public ModelException(String message) {
        super(message);
    }
}
