package emberwood.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** The operating system refuses an allocation. That needs a limit on a whole process, so it has its own JVM. */
class RefusedMemoryTest {
    private static final int BATCH_BYTES = 256 << 20;

    @Test
    void aBatchThatCannotBeCopiedIsOutOfMemory() throws Exception {
        String java = System.getProperty("java.home") + "/bin/java";
        Process child = new ProcessBuilder(
                        java,
                        "-Xmx512m",
                        "-cp",
                        System.getProperty("java.class.path"),
                        RefusedMemoryTest.class.getName())
                .redirectErrorStream(true)
                .start();
        String output = new String(child.getInputStream().readAllBytes());
        assertEquals(0, child.waitFor(), output);
    }

    public static void main(String[] arguments) throws Exception {
        byte[] batch = new byte[BATCH_BYTES];
        Schema labelled = Fixtures.labelled(Fixtures.features(0), 0).schema();
        try (Model model = Fixtures.stepModel();
                Predictor predictor =
                        model.predictor(Fixtures.features(0).schema(), Map.of("device", "cpu"), Fixtures.ONE_CORE);
                Trainer trainer = Trainer.regressor(labelled, 1)
                        .placement(Fixtures.ONE_CORE)
                        .open()) {
            limitGrowth(BATCH_BYTES / 2);
            assertRefused("ingest", () -> trainer.push(batch));
            assertRefused("prediction", () -> predictor.score(batch));
        }
    }

    private static void limitGrowth(long bytes) throws Exception {
        String size = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmSize:"))
                .findFirst()
                .orElseThrow();
        long limit = 1024 * Long.parseLong(size.replaceAll("\\D", "")) + bytes;
        long self = ProcessHandle.current().pid();
        assertEquals(
                0,
                new ProcessBuilder("prlimit", "--pid=" + self, "--as=" + limit)
                        .start()
                        .waitFor());
    }

    private static void assertRefused(String phase, Executable call) {
        OutOfMemoryException error = assertThrows(OutOfMemoryException.class, call);
        assertEquals(
                List.of("the test", "host", phase, "a copy of one batch"),
                List.of(error.getWorker(), error.getDevice(), error.getPhase(), error.getPurpose()));
        assertEquals(BATCH_BYTES, error.getRequestedBytes());
        assertTrue(0 < error.getFreeBytes() && error.getFreeBytes() <= error.getTotalBytes());
    }
}
