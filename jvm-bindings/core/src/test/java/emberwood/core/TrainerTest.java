package emberwood.core;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Stopping a fit, and starting one from what another left. */
class TrainerTest {
    private static final Map<String, Object> GRADUAL = Map.of("device", "cpu", "numRounds", 5);

    private static Trainer filled() {
        return Fixtures.filled(Fixtures.labelled(Fixtures.features(100), 100), GRADUAL);
    }

    private static byte[] finished(Trainer trainer) {
        while (!trainer.isDone()) {
            trainer.boostRound();
        }
        try (Model model = trainer.finish()) {
            return model.toBytes();
        }
    }

    @Test
    void aCheckpointGoesOnToTheSameModel() {
        try (Trainer first = filled();
                Trainer second = filled()) {
            first.prepare();
            // The mean is 5, and every label is 5 away from it.
            assertEquals("rmse", first.loss().name());
            assertEquals(5, first.loss().value().getAsDouble(), 1e-6);
            first.boostRound();
            first.boostRound();
            second.prepare(Resume.saved(first.checkpoint()));
            assertEquals(2, second.roundsDone());
            assertArrayEquals(finished(first), finished(second));
        }
    }

    @Test
    void anAbortedTrainerGivesTheReason() {
        Trainer trainer = filled();
        try (trainer) {
            trainer.prepare();
            trainer.abort("enough");
            assertTrue(assertThrows(PeerException.class, trainer::boostRound)
                    .getMessage()
                    .contains("enough"));
        }
        trainer.abort("too late to matter");
    }

    @Test
    void aSavedDataSetGivesTheSameModel() {
        Map<String, byte[]> parts = new HashMap<>();
        Manifest manifest;
        try (Trainer saver = filled()) {
            manifest = Manifest.fromBytes(saver.saveDataset(parts::put));
            assertThrows(IllegalStateException.class, saver::prepare);
        }
        assertEquals(100, manifest.rows());
        DatasetBuilder builder = Trainer.regressor(manifest).parameters(GRADUAL);
        try (Trainer fromRows = filled();
                Trainer fromParts = builder.open();
                Trainer withoutParts = builder.open()) {
            assertThrows(IllegalStateException.class, () -> fromParts.push(new byte[0]));
            for (int index = 0; index < parts.size(); index++) {
                fromParts.pushPart(index, parts.get(manifest.partNames().get(index)));
            }
            fromRows.prepare();
            fromParts.prepare();
            assertArrayEquals(finished(fromRows), finished(fromParts));
            assertThrows(DataException.class, withoutParts::prepare);
        }
    }
}
