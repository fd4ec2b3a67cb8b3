package emberwood.core;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class GuardTest {
    @Test
    void aPanicIsAnExceptionAndTheLibraryStillWorks() {
        NativeLibrary.load();
        InternalException error = assertThrows(InternalException.class, () -> Native.panic("planted by a test 🔥"));
        assertTrue(error.getMessage().endsWith("panicked: planted by a test 🔥"), error.getMessage());
        assertEquals("learningRate", Parameters.resolve("eta"));
    }

    @Test
    void nullArgumentsThrow() {
        assertThrows(NullPointerException.class, () -> Parameters.resolve(null));
        assertThrows(NullPointerException.class, () -> Model.fromBytes(null));
        Schema schema = Fixtures.labelled(Fixtures.features(0), 0).schema();
        assertThrows(NullPointerException.class, Trainer.regressor(schema, 1).placement(null)::open);
        try (Trainer trainer = Trainer.regressor(schema, 1).open()) {
            assertThrows(NullPointerException.class, () -> trainer.push(null));
        }
    }

    @Test
    void anUnknownParameterSuggestsTheNearest() {
        ParameterException error =
                assertThrows(ParameterException.class, () -> Parameters.check(Map.of("max_dept", 8)));
        assertTrue(error.getMessage().contains("'maxDepth'"), error.getMessage());
    }

    @Test
    void aDamagedModelIsRefusedWhereverItIsCutOrAltered() {
        try (Model model = Fixtures.stepModel()) {
            byte[] bytes = model.toBytes();
            for (int index = 0; index < bytes.length; index++) {
                byte[] cut = Arrays.copyOf(bytes, index);
                byte[] altered = bytes.clone();
                altered[index] ^= 0x40;
                assertThrows(ModelException.class, () -> Model.fromBytes(cut));
                assertThrows(ModelException.class, () -> Model.fromBytes(altered));
            }
            try (Model whole = Model.fromBytes(bytes)) {
                assertArrayEquals(bytes, whole.toBytes());
            }
        }
    }

    @Test
    void runningOutOfMemoryGivesFiguresThatSurviveSerialisation() throws Exception {
        BatchWriter rows = Fixtures.labelled(Fixtures.features(100_000), 100_000);
        OutOfMemoryException thrown =
                assertThrows(OutOfMemoryException.class, () -> Fixtures.train(rows, Map.of("memoryBudget", "64k")));

        ByteArrayOutputStream stored = new ByteArrayOutputStream();
        try (ObjectOutputStream output = new ObjectOutputStream(stored)) {
            output.writeObject(thrown);
        }
        OutOfMemoryException error = (OutOfMemoryException)
                new ObjectInputStream(new ByteArrayInputStream(stored.toByteArray())).readObject();

        assertEquals(
                List.of("the test", "host", "ingest"), List.of(error.getWorker(), error.getDevice(), error.getPhase()));
        assertEquals(64 << 10, error.getTotalBytes());
        assertTrue(error.getFreeBytes() <= error.getTotalBytes());
        assertTrue(error.getRequestedBytes() > error.getFreeBytes());
        for (Object part : List.of("the test", error.getPurpose(), error.getRequestedBytes(), error.getFreeBytes())) {
            assertTrue(error.getMessage().contains(part.toString()), error.getMessage());
        }
    }

    @Test
    void theLogReachesTheSinkAndASinkThatThrowsDoesNoHarm() {
        List<String> lines = new CopyOnWriteArrayList<>();
        NativeLog.setSink((level, message) -> {
            lines.add(level + " " + message);
            throw new IllegalStateException("a broken sink");
        });
        try (Model model = Fixtures.stepModel()) {
            assertEquals(3, model.header().trees());
        } finally {
            NativeLog.setSink((level, message) -> {});
        }
        assertTrue(lines.stream().anyMatch(line -> line.startsWith("INFO training on cpu: 100 rows")), lines::toString);
    }
}
