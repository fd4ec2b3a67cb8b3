package emberwood.core;

/** Another worker of the fit failed, fell silent or could not be reached. */
public final class PeerException extends EmberwoodException {
    private static final long serialVersionUID = 1L;

    public PeerException(String message) {
        super(message);
    }
}
