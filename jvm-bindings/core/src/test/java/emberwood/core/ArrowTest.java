package emberwood.core;

import static emberwood.core.Customers.FEATURES;
import static emberwood.core.Customers.SETTINGS;
import static emberwood.core.Customers.featuresAnd;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Training on, and scoring, what Arrow Java exports. */
class ArrowTest {
    private final RootAllocator allocator = new RootAllocator();
    private final int handles = NativeLibrary.openHandles();
    private final List<Map<String, Object>> rows = Customers.rows(2000, 9);

    /** The allocator throws if any of its memory was not released. */
    @AfterEach
    void nothingIsLeft() {
        allocator.close();
        assertEquals(handles, NativeLibrary.openHandles());
    }

    private <T> T reading(String[] columns, Function<ArrowStream, T> use) {
        try (ArrowStream stream = Customers.stream(allocator, rows, columns)) {
            return use.apply(stream);
        }
    }

    private void assertRefused(String expected, String[] columns, Function<ArrowStream, ?> use) {
        String message =
                assertThrows(DataException.class, () -> reading(columns, use)).getMessage();
        assertTrue(message.contains(expected), message);
    }

    @Test
    void aStreamGivesTheModelThatPackedBatchesDo() {
        BatchWriter packed = new BatchWriter();
        ColumnWriter.Ints age = packed.add("age", new ColumnWriter.Ints());
        ColumnWriter.Doubles value = packed.add("value", new ColumnWriter.Doubles());
        rows.removeIf(row -> row.get("age") == null);
        for (Map<String, Object> row : rows) {
            age.append((Integer) row.get("age"));
            value.append((Double) row.get("value"));
        }
        try (Model expected = Fixtures.train(packed, SETTINGS);
                Model model = reading(
                        featuresAnd("value"),
                        stream -> Trainer.regressor(stream, "value")
                                .features("age")
                                .parameters(SETTINGS)
                                .train())) {
            assertArrayEquals(expected.toBytes(), model.toBytes());
        }
    }

    @Test
    void aLoadedModelScoresColumnsByName(@TempDir Path folder) throws Exception {
        try (Model trained = Customers.planModel(allocator)) {
            Files.write(folder.resolve("plan.emberwood"), trained.toBytes());
        }
        try (Model model = Model.load(folder.resolve("plan.emberwood"));
                Predictor predictor = model.predictor()) {
            String[] columns = {"value", "woke", "SEEN", "Joined", "member", "town", "spend", "age"};
            Scores scores = reading(columns, predictor::score);
            long right = IntStream.range(0, scores.rows())
                    .filter(row -> scores.response(
                                    row,
                                    model.header()
                                            .classes()
                                            .indexOf(rows.get(row).get("plan")))
                            > 0.5)
                    .count();
            assertTrue(right > 0.75 * rows.size(), right + " are right");
            assertEquals(60 * rows.size(), reading(columns, predictor::leaves).length);
            double[] contributions = reading(columns, stream -> predictor.contributions(stream, null));
            double last = Arrays.stream(contributions, contributions.length - 8, contributions.length)
                    .sum();
            assertEquals(scores.margin(rows.size() - 1, 2), last, 1e-6);
            assertRefused("feature 'spend'", new String[] {"age"}, predictor::score);
        }
    }

    @Test
    void aModelRemembersThatItNeedsBaseMargins() {
        double[] offsets =
                rows.stream().mapToDouble(row -> (Double) row.get("offset")).toArray();
        rows.forEach(row -> row.put("value", (Double) row.get("value") + (Double) row.get("offset")));
        try (Model trained = reading(
                        featuresAnd("value", "offset"),
                        stream -> Trainer.regressor(stream, "value")
                                .baseMargins("offset")
                                .parameters(SETTINGS)
                                .train());
                Model model = Model.fromBytes(trained.toBytes());
                Predictor predictor = model.predictor();
                RowPredictor single = model.rowPredictor()) {
            assertRefused("trained with base margins", FEATURES, predictor::score);
            assertRefused("trained with base margins", FEATURES, stream -> predictor.contributions(stream, null));
            assertRefused("trained with base margins", FEATURES, stream -> single.score(rows.get(1)));
            assertRefused(
                    "trained with base margins",
                    featuresAnd("value"),
                    stream -> Trainer.regressor(stream, "value").start(model).train());
            double scored = reading(FEATURES, stream -> predictor.score(stream, offsets))
                    .response(1, 0);
            assertEquals((Double) rows.get(1).get("value"), scored, 100);
            assertEquals(scored, single.score(rows.get(1), 1000).response(0, 0));
            assertEquals(scored - 1000, single.score(rows.get(1), 0).response(0, 0), 1e-9);
        }
    }

    @Test
    void aBadStreamIsRefusedAndReleased() {
        Function<ArrowStream, Model> train =
                stream -> Trainer.regressor(stream, "value").train();
        assertRefused("one column named 'value'", FEATURES, train);
        rows.get(1500).put("town", new byte[] {(byte) 0xFF});
        assertRefused("Invalid UTF8", featuresAnd("value"), train);
        rows.set(1000, null);
        assertRefused("the disk fell off", featuresAnd("value"), train);
        assertThrows(DataException.class, () -> ArrowStream.from(0));
        try (ArrowArrayStream empty = ArrowArrayStream.allocateNew(allocator)) {
            assertThrows(DataException.class, () -> ArrowStream.from(empty.memoryAddress()));
        }
    }

    @Test
    void aStreamIsReadOnce() {
        try (Model model = Customers.planModel(allocator);
                Predictor predictor = model.predictor();
                ArrowStream stream = Customers.stream(allocator, List.of(), FEATURES)) {
            assertEquals(0, predictor.score(stream).rows());
            assertThrows(IllegalStateException.class, () -> predictor.score(stream));
        }
    }
}
