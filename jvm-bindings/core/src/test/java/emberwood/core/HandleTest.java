package emberwood.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class HandleTest {
    @AfterEach
    void nothingIsLeftOpen() {
        assertEquals(0, NativeLibrary.openHandles());
    }

    @Test
    void useAfterCloseThrowsAndClosingTwiceDoesNot() {
        Model model = Fixtures.stepModel();
        assertEquals(1, NativeLibrary.openHandles());
        model.close();
        model.close();
        assertThrows(IllegalStateException.class, model::toBytes);
    }

    @Test
    void aPredictorOutlivesItsModel() {
        BatchWriter rows = Fixtures.features(100);
        Model model = Fixtures.stepModel();
        try (Predictor predictor = model.predictor(rows.schema(), Fixtures.EXACT, Fixtures.ONE_CORE)) {
            model.close();
            Scores scores = predictor.score(rows.finish());
            assertEquals(100, scores.rows());
            assertEquals(0, scores.response(49, 0), 1e-4);
            assertEquals(10, scores.response(50, 0), 1e-4);
        }
    }

    @Test
    void stepsOutOfOrderThrowAndHarmNothing() {
        try (Trainer trainer = Fixtures.filled(Fixtures.labelled(Fixtures.features(100), 100), Fixtures.EXACT)) {
            assertThrows(IllegalStateException.class, trainer::boostRound);
            assertThrows(IllegalStateException.class, trainer::finish);
            assertEquals("cpu", trainer.prepare());
            assertThrows(IllegalStateException.class, trainer::prepare);
            assertThrows(IllegalStateException.class, () -> trainer.push(new byte[0]));
            trainer.boostRound();
            try (Model early = trainer.finish()) {
                assertEquals(1, early.header().trees());
            }
            assertThrows(IllegalStateException.class, trainer::isDone);
        }
    }

    @Test
    void aFailedBatchEndsTheFit() {
        try (Trainer trainer = Fixtures.filled(Fixtures.labelled(Fixtures.features(100), 100), Fixtures.EXACT)) {
            assertThrows(DataException.class, () -> trainer.push(new byte[3]));
            assertThrows(IllegalStateException.class, trainer::prepare);
        }
    }

    @Test
    void closingDuringARoundStopsTheOtherThread() throws InterruptedException {
        BatchWriter rows = Fixtures.labelled(Fixtures.features(100_000), 100_000);
        Trainer trainer = Fixtures.filled(rows, Map.of("device", "cpu", "numRounds", 1_000_000));
        trainer.prepare();
        CountDownLatch started = new CountDownLatch(3);
        CompletableFuture<Void> rounds = CompletableFuture.runAsync(() -> {
            while (!trainer.isDone()) {
                trainer.boostRound();
                started.countDown();
            }
        });
        assertTrue(started.await(1, TimeUnit.MINUTES));
        trainer.close();
        ExecutionException stopped = assertThrows(ExecutionException.class, () -> rounds.get(1, TimeUnit.MINUTES));
        assertInstanceOf(IllegalStateException.class, stopped.getCause());
    }

    @Test
    void aHundredThousandCyclesKeepMemoryFlat() throws IOException {
        byte[] bytes;
        try (Model model = Fixtures.stepModel()) {
            bytes = model.toBytes();
        }
        cycle(bytes, 20_000);
        long before = residentKibibytes();
        cycle(bytes, 100_000);
        long growth = residentKibibytes() - before;
        assertTrue(growth < 8 << 10, growth + " KiB");
    }

    private static void cycle(byte[] bytes, int times) {
        BatchWriter rows = Fixtures.features(10);
        byte[] batch = rows.finish();
        Map<String, String> parameters = Map.of("device", "cpu", "memoryBudget", "1g");
        for (int count = 0; count < times; count++) {
            try (Model model = Model.fromBytes(bytes);
                    Predictor predictor = model.predictor(rows.schema(), parameters, Fixtures.ONE_CORE)) {
                assertEquals(10, predictor.score(batch).rows());
            }
        }
    }

    /** The build gives this JVM a fixed heap, touched at start, so growth is native. */
    private static long residentKibibytes() throws IOException {
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(text -> text.startsWith("VmRSS:"))
                .findFirst()
                .orElseThrow();
        return Long.parseLong(line.replaceAll("\\D", ""));
    }
}
