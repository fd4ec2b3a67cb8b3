package emberwood.core;

import java.io.Serializable;

/** The names and types of a batch's columns. A {@link BatchWriter} supplies it. */
public final class Schema implements Serializable {
    private static final long serialVersionUID = 1L;

    // The native library reads these fields by name.
    private final String[] names;
    private final String[] arrowTypes;

    Schema(String[] names, String[] arrowTypes) {
        this.names = names;
        this.arrowTypes = arrowTypes;
    }

    public int size() {
        return names.length;
    }
}
