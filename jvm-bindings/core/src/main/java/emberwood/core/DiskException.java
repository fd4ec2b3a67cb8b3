package emberwood.core;

/** A spill file could not be written or read, as when its disk is full. */
public final class DiskException extends EmberwoodException {
    private static final long serialVersionUID = 1L;

    public DiskException(String message) {
        super(message);
    }
}
