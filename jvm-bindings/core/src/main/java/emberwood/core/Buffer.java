package emberwood.core;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A growing run of little-endian values. */
final class Buffer {
    /** The most that every JVM allows in an array. */
    private static final int MAX_BYTES = Integer.MAX_VALUE - 8;

    private ByteBuffer bytes = allocate(64);

    /** Returns the storage, positioned at its end and with room for that many more bytes. */
    ByteBuffer reserve(long more) {
        if (more > bytes.remaining()) {
            grow(more);
        }
        return bytes;
    }

    int size() {
        return bytes.position();
    }

    /** The contents are its first {@link #size} bytes. */
    byte[] array() {
        return bytes.array();
    }

    void clear() {
        bytes.clear();
    }

    private void grow(long more) {
        long needed = size() + more;
        if (needed > MAX_BYTES) {
            throw new DataException("A batch cannot hold " + needed + " bytes. Write fewer rows to each batch.");
        }
        long capacity = Math.min(MAX_BYTES, Math.max(needed, 2L * bytes.capacity()));
        bytes = allocate((int) capacity).put(array(), 0, size());
    }

    private static ByteBuffer allocate(int capacity) {
        return ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN);
    }
}
