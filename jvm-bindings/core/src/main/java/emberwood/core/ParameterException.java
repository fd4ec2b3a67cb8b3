package emberwood.core;

/** A parameter has an unknown name or a value that is not allowed. */
public final class ParameterException extends EmberwoodException {
    private static final long serialVersionUID = 1L;

    public ParameterException(String message) {
        super(message);
    }
}
