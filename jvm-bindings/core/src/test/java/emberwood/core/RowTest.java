package emberwood.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigDecimal;
import java.sql.Date;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** A single row gets exactly what a batch gives it. */
class RowTest {
    /** Training saw only nine of these towns. */
    private final List<Map<String, Object>> rows = Customers.rows(500, 12);

    private final RowPredictor predictor;
    private final Scores expected;

    RowTest() {
        try (RootAllocator allocator = new RootAllocator();
                Model model = Customers.planModel(allocator);
                Predictor batches = model.predictor();
                ArrowStream stream = Customers.stream(allocator, rows, Customers.FEATURES)) {
            assertEquals(Customers.FEATURES.length, model.header().usedFeatures().length);
            expected = batches.score(stream);
            predictor = model.rowPredictor();
        }
    }

    @AfterEach
    void close() {
        predictor.close();
    }

    private void assertScores(int row, Scores found) {
        for (int output = 0; output < 3; output++) {
            assertEquals(expected.margin(row, output), found.margin(0, output));
            assertEquals(expected.response(row, output), found.response(0, output));
        }
    }

    private static void assertRefused(String part, Executable call) {
        String message = assertThrows(DataException.class, call).getMessage();
        assertTrue(message.contains(part), message);
    }

    @Test
    void mapsAndListsOfEveryTypeEqualTheBatch() {
        for (int row = 0; row < rows.size(); row++) {
            Map<String, Object> values = rows.get(row);
            assertScores(row, predictor.score(values));
            assertScores(
                    row,
                    predictor.score(
                            Stream.of(Customers.FEATURES).map(values::get).toList()));

            int form = row % 3;
            values.computeIfPresent("age", (name, age) -> new BigDecimal((Integer) age));
            values.computeIfPresent("town", (name, town) -> new StringBuilder((String) town));
            values.computeIfPresent("joined", (name, day) -> Date.valueOf((LocalDate) day));
            values.computeIfPresent(
                    "seen", (name, time) -> forms((Instant) time).get(form));
            assertScores(row, predictor.score(values));
        }
    }

    private static List<Object> forms(Instant time) {
        return List.of(
                Timestamp.from(time), time.atZone(ZoneId.of("Asia/Tokyo")), time.atOffset(ZoneOffset.ofHours(-3)));
    }

    @Test
    void numbersMayBeDenseOrSparse() {
        try (Model model = Fixtures.stepModel();
                RowPredictor steps = model.rowPredictor()) {
            assertEquals(10, steps.score(new double[] {50}).response(0, 0), 1e-3);
            assertEquals(
                    10, steps.scoreSparse(1, new int[] {0}, new double[] {50}).response(0, 0), 1e-3);
            assertEquals(0, steps.scoreSparse(1, new int[0], new double[0]).response(0, 0), 1e-3);
            assertRefused("ascending and below 1", () -> steps.scoreSparse(1, new int[] {1}, new double[1]));
        }
    }

    @Test
    void aRowThatDoesNotSuitIsRefusedByName() {
        Map<String, Object> wrong = Map.of(
                "age", "31", "town", 7, "joined", "2020-01-01", "seen", LocalDateTime.MIN, "woke", Instant.EPOCH);
        wrong.forEach((name, value) -> {
            Map<String, Object> row = new HashMap<>(rows.get(0));
            row.put(name, value);
            assertRefused("'" + name + "' holds a " + value.getClass().getName(), () -> predictor.score(row));
            row.remove(name);
            assertRefused("lacks the model's feature '" + name, () -> predictor.score(row));
        });
        assertRefused("2 values where 7", () -> predictor.score(List.of(1, 2)));
        assertRefused("'town' holds a number", () -> predictor.score(new double[7]));
        assertRefused("1 base margins for 3", () -> predictor.score(rows.get(0), 0.5));
    }

    @Test
    void threadsShareAPredictorUntilItIsClosedUnderThem() throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(8);
        CountDownLatch passes = new CountDownLatch(80);
        List<Future<?>> threads = new ArrayList<>();
        while (threads.size() < 8) {
            threads.add(pool.submit(() -> {
                while (true) {
                    for (int row = 0; row < rows.size(); row++) {
                        assertScores(row, predictor.score(rows.get(row)));
                    }
                    passes.countDown();
                }
            }));
        }
        pool.shutdown();
        assertTrue(passes.await(1, TimeUnit.MINUTES));
        predictor.close();
        for (Future<?> thread : threads) {
            assertInstanceOf(
                    IllegalStateException.class,
                    assertThrows(ExecutionException.class, thread::get).getCause());
        }
    }
}
