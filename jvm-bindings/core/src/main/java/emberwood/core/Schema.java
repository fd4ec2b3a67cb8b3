package emberwood.core;

import java.io.Serializable;

/** The names and types of a batch's columns. A {@link BatchWriter} supplies it. */
public final class Schema implements Serializable {
    private static final long serialVersionUID = 1L;

    // The native library reads these fields by name.
    private final String[] names;
    private final String[] arrowTypes;
    private final String[] encodings;

    /** An encoding is empty for a column that is not packed. */
    Schema(String[] names, String[] arrowTypes, String[] encodings) {
        this.names = names;
        this.arrowTypes = arrowTypes;
        this.encodings = encodings;
    }

    public int size() {
        return names.length;
    }
}
