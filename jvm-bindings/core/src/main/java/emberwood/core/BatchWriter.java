package emberwood.core;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Packs columns into batches: byte arrays that hold Arrow buffers, and that may be stored or sent to another JVM
 * running the same version. A writer belongs to one thread.
 *
 * <pre>{@code
 * BatchWriter writer = new BatchWriter();
 * ColumnWriter.Doubles age = writer.add("age", new ColumnWriter.Doubles());
 * age.append(31);
 * age.appendNull();
 * byte[] batch = writer.finish();
 * }</pre>
 */
public final class BatchWriter {
    private final List<String> names = new ArrayList<>();
    private final List<String> encodings = new ArrayList<>();
    private final List<ColumnWriter> columns = new ArrayList<>();
    private final Buffer packed = new Buffer();

    /** Adds a column and returns it. */
    public <C extends ColumnWriter> C add(String name, C column) {
        return add(name, column, "");
    }

    /** Adds a feature column of bit patterns: bytes, shorts, lists of either, or {@link ColumnWriter.Binaries}. */
    public <C extends ColumnWriter> C add(String name, C column, Encoding encoding) {
        return add(name, column, encoding.toString());
    }

    private <C extends ColumnWriter> C add(String name, C column, String encoding) {
        names.add(name);
        encodings.add(encoding);
        columns.add(column);
        return column;
    }

    public Schema schema() {
        String[] types = columns.stream().map(ColumnWriter::arrowType).toArray(String[]::new);
        return new Schema(names.toArray(new String[0]), types, encodings.toArray(new String[0]));
    }

    /** Returns the rows appended since the last call, and empties the columns. */
    public byte[] finish() {
        packed.clear();
        for (ColumnWriter column : columns) {
            column.drainTo(packed);
        }
        return Arrays.copyOf(packed.array(), packed.size());
    }
}
