package emberwood.core;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * Rows from any library that exports the Arrow C Stream interface, such as Arrow Java or DuckDB. They are read in
 * place, once, on the thread that trains on them or scores them.
 */
public final class ArrowStream implements AutoCloseable {
    final long handle;

    private ArrowStream(long handle) {
        this.handle = handle;
    }

    /**
     * Takes a stream over. Its release callback runs when it has been read or closed, and the struct's own memory may be
     * freed at once.
     *
     * @param address that of a {@code struct ArrowArrayStream}; any other crashes the process
     * @throws DataException if the stream has been released, or cannot give its schema
     */
    public static ArrowStream from(long address) {
        NativeLibrary.load();
        return new ArrowStream(Native.streamOpen(address));
    }

    public List<String> columnNames() {
        return Collections.unmodifiableList(Arrays.asList(Native.streamColumns(handle)));
    }

    @Override
    public void close() {
        Native.close(handle);
    }
}
