package emberwood.core;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.BitSet;

/**
 * Collects one column of a batch in Arrow's memory layout, without an object for each value. There is a subclass for
 * each type. {@code native/jni/src/batch.rs} describes the packed form and reads it.
 */
public abstract class ColumnWriter {
    private final String arrowType;
    private final BitSet nulls = new BitSet();
    private int length;

    /** The type is written as Arrow's Rust library parses it. */
    ColumnWriter(String arrowType) {
        this.arrowType = arrowType;
    }

    public final void appendNull() {
        nulls.set(length);
        appendPlaceholder();
    }

    /** Appends any one value: Arrow keeps a slot for a null. */
    abstract void appendPlaceholder();

    /** Moves the buffers that follow the validity bitmap, then the child columns. */
    abstract void drainValuesTo(Buffer batch);

    final String arrowType() {
        return arrowType;
    }

    final int length() {
        return length;
    }

    /** Counts a new value and returns its index. */
    final int advance() {
        return length++;
    }

    final void drainTo(Buffer batch) {
        batch.reserve(Long.BYTES).putLong(length);
        if (nulls.isEmpty()) {
            pack(new byte[0], 0, batch);
        } else {
            nulls.flip(0, length);
            drain(nulls, length, batch);
        }
        drainValuesTo(batch);
        length = 0;
    }

    private static void drain(BitSet bits, int count, Buffer batch) {
        int size = (count + 7) / 8;
        pack(Arrays.copyOf(bits.toByteArray(), size), size, batch);
        bits.clear();
    }

    private static void drain(Buffer buffer, Buffer batch) {
        pack(buffer.array(), buffer.size(), batch);
        buffer.clear();
    }

    private static void pack(byte[] bytes, int size, Buffer batch) {
        int padding = -size & 7;
        batch.reserve((long) Long.BYTES + size + padding)
                .putLong(size)
                .put(bytes, 0, size)
                .put(new byte[padding]);
    }

    public static final class Booleans extends ColumnWriter {
        private final BitSet values = new BitSet();

        public Booleans() {
            super("Boolean");
        }

        public void append(boolean value) {
            values.set(advance(), value);
        }

        @Override
        void appendPlaceholder() {
            append(false);
        }

        @Override
        void drainValuesTo(Buffer batch) {
            drain(values, length(), batch);
        }
    }

    abstract static class FixedWidth extends ColumnWriter {
        private final Buffer values = new Buffer();
        private final byte[] zero;

        FixedWidth(String arrowType, int width) {
            super(arrowType);
            zero = new byte[width];
        }

        /** Returns where to put the next value. */
        final ByteBuffer next() {
            advance();
            return values.reserve(zero.length);
        }

        @Override
        final void appendPlaceholder() {
            next().put(zero);
        }

        @Override
        final void drainValuesTo(Buffer batch) {
            drain(values, batch);
        }
    }

    public static final class Bytes extends FixedWidth {
        public Bytes() {
            super("Int8", Byte.BYTES);
        }

        public void append(byte value) {
            next().put(value);
        }
    }

    public static final class Shorts extends FixedWidth {
        public Shorts() {
            super("Int16", Short.BYTES);
        }

        public void append(short value) {
            next().putShort(value);
        }
    }

    public static final class Ints extends FixedWidth {
        public Ints() {
            super("Int32", Integer.BYTES);
        }

        public void append(int value) {
            next().putInt(value);
        }
    }

    public static final class Longs extends FixedWidth {
        public Longs() {
            super("Int64", Long.BYTES);
        }

        public void append(long value) {
            next().putLong(value);
        }
    }

    public static final class Floats extends FixedWidth {
        public Floats() {
            super("Float32", Float.BYTES);
        }

        public void append(float value) {
            next().putFloat(value);
        }
    }

    public static final class Doubles extends FixedWidth {
        public Doubles() {
            super("Float64", Double.BYTES);
        }

        public void append(double value) {
            next().putDouble(value);
        }
    }

    public static final class Dates extends FixedWidth {
        public Dates() {
            super("Date32", Integer.BYTES);
        }

        /** Takes days since 1970. */
        public void append(int days) {
            next().putInt(days);
        }
    }

    public static final class Timestamps extends FixedWidth {
        /** For instants. */
        public Timestamps() {
            super("Timestamp(Microsecond, Some(\"UTC\"))", Long.BYTES);
        }

        private Timestamps(String arrowType) {
            super(arrowType, Long.BYTES);
        }

        /** For readings of a clock that has no time zone. */
        public static Timestamps local() {
            return new Timestamps("Timestamp(Microsecond, None)");
        }

        /** Takes microseconds since 1970. */
        public void append(long microseconds) {
            next().putLong(microseconds);
        }
    }

    abstract static class VariableWidth extends ColumnWriter {
        private final Buffer offsets = new Buffer();
        private int start;

        VariableWidth(String arrowType) {
            super(arrowType);
        }

        /** The number of bytes or elements appended so far. */
        abstract int end();

        abstract void drainContentsTo(Buffer batch);

        final void endValue() {
            advance();
            offsets.reserve(Integer.BYTES).putInt(start);
            start = end();
        }

        @Override
        final void appendPlaceholder() {
            endValue();
        }

        @Override
        final void drainValuesTo(Buffer batch) {
            offsets.reserve(Integer.BYTES).putInt(start);
            start = 0;
            drain(offsets, batch);
            drainContentsTo(batch);
        }
    }

    abstract static class ByteRuns extends VariableWidth {
        private final Buffer bytes = new Buffer();

        ByteRuns(String arrowType) {
            super(arrowType);
        }

        final void appendRun(byte[] source, int offset, int size) {
            bytes.reserve(size).put(source, offset, size);
            endValue();
        }

        @Override
        final int end() {
            return bytes.size();
        }

        @Override
        final void drainContentsTo(Buffer batch) {
            drain(bytes, batch);
        }
    }

    public static final class Texts extends ByteRuns {
        public Texts() {
            super("Utf8");
        }

        public void append(String value) {
            byte[] utf8 = value.getBytes(StandardCharsets.UTF_8);
            appendRun(utf8, 0, utf8.length);
        }

        public void append(byte[] utf8, int offset, int size) {
            appendRun(utf8, offset, size);
        }
    }

    /** All of a row's features, as little-endian values of the {@link Encoding} that the column is added with. */
    public static final class Binaries extends ByteRuns {
        public Binaries() {
            super("Binary");
        }

        public void append(byte[] row) {
            appendRun(row, 0, row.length);
        }
    }

    /** Append a row's numbers to the column of elements, then call {@link #endList}. */
    public static final class Lists extends VariableWidth {
        private final ColumnWriter elements;

        public Lists(ColumnWriter elements) {
            super("List(" + elements.arrowType() + ")");
            this.elements = elements;
        }

        public void endList() {
            endValue();
        }

        @Override
        int end() {
            return elements.length();
        }

        @Override
        void drainContentsTo(Buffer batch) {
            elements.drainTo(batch);
        }
    }

    /**
     * Dense and sparse vectors, laid out as Spark ML's. Append a row's values, and for a sparse row their ascending
     * indices, then end it. An absent entry is zero.
     */
    public static final class Vectors extends ColumnWriter {
        private static final byte SPARSE = 0;
        private static final byte DENSE = 1;

        private final Bytes kinds = new Bytes();
        private final Ints sizes = new Ints();
        private final Ints indices = new Ints();
        private final Lists indexLists = new Lists(indices);
        private final Doubles values = new Doubles();
        private final Lists valueLists = new Lists(values);

        public Vectors() {
            super("Struct(\"type\": Int8, \"size\": Int32, \"indices\": List(Int32), \"values\": List(Float64))");
        }

        public void appendIndex(int index) {
            indices.append(index);
        }

        public void appendValue(double value) {
            values.append(value);
        }

        public void endDense() {
            sizes.appendNull();
            indexLists.appendNull();
            end(DENSE);
        }

        public void endSparse(int size) {
            sizes.append(size);
            indexLists.endList();
            end(SPARSE);
        }

        private void end(byte kind) {
            kinds.append(kind);
            valueLists.endList();
            advance();
        }

        @Override
        void appendPlaceholder() {
            endDense();
        }

        @Override
        void drainValuesTo(Buffer batch) {
            kinds.drainTo(batch);
            sizes.drainTo(batch);
            indexLists.drainTo(batch);
            valueLists.drainTo(batch);
        }
    }
}
