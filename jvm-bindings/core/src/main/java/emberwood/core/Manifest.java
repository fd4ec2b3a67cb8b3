package emberwood.core;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** Describes a data set from {@link Trainer#saveDataset}, and lists its parts. It holds no native memory. */
public final class Manifest implements Serializable {
    private static final long serialVersionUID = 1L;

    final byte[] bytes;
    private final String[] partNames;
    private final long[] partBytes;
    private final long rows;

    /** Called by the native library. */
    private Manifest(byte[] bytes, String[] partNames, long[] partBytes, long rows) {
        this.bytes = bytes;
        this.partNames = partNames;
        this.partBytes = partBytes;
        this.rows = rows;
    }

    /** @throws DataException if the bytes are damaged or come from a newer version */
    public static Manifest fromBytes(byte[] bytes) {
        NativeLibrary.load();
        return Native.manifestRead(bytes.clone());
    }

    /** Plain file names. A part's index is its position here. */
    public List<String> partNames() {
        return Collections.unmodifiableList(Arrays.asList(partNames));
    }

    public long partBytes(int index) {
        return partBytes[index];
    }

    public long rows() {
        return rows;
    }
}
