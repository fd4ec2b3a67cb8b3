package emberwood.core;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.*;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** Seeded rows with every kind of feature, as maps and as streams from Arrow Java. */
final class Customers {
    static final String[] FEATURES = {"age", "spend", "town", "member", "joined", "seen", "woke"};
    static final Map<String, Object> SETTINGS =
            Map.of("device", "cpu", "numRounds", 20, "maxDepth", 5, "missing", 99999999);

    private static final Map<String, ArrowType> TYPES = Map.of(
            "age", new ArrowType.Int(32, true),
            "spend", new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE),
            "town", ArrowType.Utf8.INSTANCE,
            "member", ArrowType.Bool.INSTANCE,
            "joined", new ArrowType.Date(DateUnit.DAY),
            "seen", new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC"),
            "woke", new ArrowType.Timestamp(TimeUnit.MILLISECOND, null),
            "plan", ArrowType.Utf8.INSTANCE,
            "value", new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE),
            "offset", new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE));

    private Customers() {}

    /** Every feature moves {@code value}, from which {@code plan} follows. A tenth of the features are missing. */
    static List<Map<String, Object>> rows(int count, int towns) {
        Random random = new Random(towns);
        List<Map<String, Object>> rows = new ArrayList<>();
        while (rows.size() < count) {
            int[] draws = random.ints(7, 0, 100).toArray();
            int town = draws[2] % towns;
            double value = draws[0] + draws[1] + 50 * (town % 3 + draws[3] % 2) + draws[4] + draws[5] + draws[6] - 50;
            Map<String, Object> row = new HashMap<>(Map.of(
                    "age",
                    draws[0],
                    "spend",
                    draws[1] % 10 == 0 ? 99999999f : draws[1] / 7f,
                    "town",
                    "Z\u00fcrich \ud83d\udd25 " + town,
                    "member",
                    draws[3] % 2 == 1,
                    "joined",
                    LocalDate.ofEpochDay(draws[4] - 50),
                    "seen",
                    Instant.ofEpochSecond(1_700_000_000, 1000L * draws[5]),
                    "woke",
                    LocalDateTime.of(1969, 12, 31, 23, 0).plusMinutes(draws[6]),
                    "value",
                    value,
                    "offset",
                    1000.0 * (rows.size() % 2),
                    "plan",
                    value < 230 ? "basic" : value < 310 ? "plus" : "pro"));
            row.put(random.nextInt(10) < 7 ? FEATURES[random.nextInt(7)] : "nothing", null);
            rows.add(row);
        }
        return rows;
    }

    /** A column holds the values of its name in lower case. Reading fails at a null row. */
    static ArrowStream stream(BufferAllocator allocator, List<Map<String, Object>> rows, String... columns) {
        ArrowReader reader = new ArrowReader(allocator) {
            private int next;

            @Override
            public boolean loadNextBatch() throws IOException {
                VectorSchemaRoot root = getVectorSchemaRoot();
                int count = Math.min(700, rows.size() - next);
                root.allocateNew();
                for (int at = 0; at < count; at++) {
                    Map<String, Object> row = rows.get(next++);
                    if (row == null) {
                        throw new IOException("the disk fell off");
                    }
                    for (FieldVector vector : root.getFieldVectors()) {
                        write(vector, at, row.get(vector.getName().toLowerCase()));
                    }
                }
                root.setRowCount(count);
                return count > 0;
            }

            @Override
            public long bytesRead() {
                return 0;
            }

            @Override
            protected void closeReadSource() {}

            @Override
            protected org.apache.arrow.vector.types.pojo.Schema readSchema() {
                return new org.apache.arrow.vector.types.pojo.Schema(List.of(columns).stream()
                        .map(name -> Field.nullable(name, TYPES.get(name.toLowerCase())))
                        .toList());
            }
        };
        try (ArrowArrayStream exported = ArrowArrayStream.allocateNew(allocator)) {
            Data.exportArrayStream(allocator, reader, exported);
            return ArrowStream.from(exported.memoryAddress());
        }
    }

    static String[] featuresAnd(String... more) {
        List<String> names = new ArrayList<>(List.of(FEATURES));
        names.addAll(List.of(more));
        return names.toArray(String[]::new);
    }

    static Model planModel(BufferAllocator allocator) {
        try (ArrowStream rows = stream(allocator, rows(2000, 9), featuresAnd("plan"))) {
            return Trainer.classifier(rows, "plan").parameters(SETTINGS).train();
        }
    }

    private static void write(FieldVector vector, int at, Object value) {
        if (value instanceof Integer number) {
            ((IntVector) vector).setSafe(at, number);
        } else if (value instanceof Float number) {
            ((Float4Vector) vector).setSafe(at, number);
        } else if (value instanceof Double number) {
            ((Float8Vector) vector).setSafe(at, number);
        } else if (value instanceof Boolean flag) {
            ((BitVector) vector).setSafe(at, flag ? 1 : 0);
        } else if (value instanceof String text) {
            ((VarCharVector) vector).setSafe(at, text.getBytes(StandardCharsets.UTF_8));
        } else if (value instanceof byte[] bytes) {
            ((VarCharVector) vector).setSafe(at, bytes);
        } else if (value instanceof LocalDate day) {
            ((DateDayVector) vector).setSafe(at, (int) day.toEpochDay());
        } else if (value instanceof LocalDateTime time) {
            ((TimeStampVector) vector)
                    .setSafe(at, time.toInstant(ZoneOffset.UTC).toEpochMilli());
        } else if (value instanceof Instant time) {
            ((TimeStampVector) vector).setSafe(at, ChronoUnit.MICROS.between(Instant.EPOCH, time));
        }
    }
}
