package emberwood.core;

/** The requested device is absent, unsuitable or has failed. */
public final class DeviceException extends EmberwoodException {
    private static final long serialVersionUID = 1L;

    public DeviceException(String message) {
        super(message);
    }
}
