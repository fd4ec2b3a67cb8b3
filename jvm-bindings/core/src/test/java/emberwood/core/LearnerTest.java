package emberwood.core;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Arrays;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** Custom functions, starting models, explanations and other libraries' formats, without Spark. */
class LearnerTest {
    private static Model train(UnaryOperator<BatchBuilder> configure) {
        BatchWriter rows = Fixtures.labelled(Fixtures.features(100), 100);
        try (Trainer trainer = configure
                .apply(Trainer.regressor(rows.schema(), 1).parameters(Fixtures.EXACT))
                .open()) {
            trainer.push(rows.finish());
            return trainer.train();
        }
    }

    private static Predictor predictor(Model model) {
        return model.predictor(Fixtures.features(0).schema(), Map.of("device", "cpu"), Fixtures.ONE_CORE);
    }

    @Test
    void customFunctionsTrainAndAreRecorded() {
        CustomObjective squared = (margins, labels, gradients, hessians) -> {
            Arrays.fill(hessians, 1);
            for (int row = 0; row < margins.length; row++) {
                gradients[row] = (float) (margins[row] - labels[row]);
            }
        };
        CustomMetric meanMargin = (margins, labels, values) -> Arrays.setAll(values, row -> margins[row]);
        try (Model model = train(builder -> builder.objective(squared).metric(meanMargin))) {
            assertArrayEquals(new double[] {5, 5, 5}, model.history().get(0).values(), 1e-3);
        }
    }

    @Test
    void whatACustomFunctionThrowsComesOutAsItself() {
        Error mine = new StackOverflowError();
        CustomMetric failing = (margins, labels, values) -> {
            throw mine;
        };
        assertSame(mine, assertThrows(Error.class, () -> train(builder -> builder.metric(failing))));
    }

    @Test
    void anImportedExportTrainsOn() {
        try (Model model = Fixtures.stepModel();
                Model imported = Model.importFrom(model.toXGBoost(Map.of("format", "ubj")), Map.of());
                Model longer = train(builder -> builder.start(imported));
                Predictor predictor = predictor(longer)) {
            assertEquals(6, longer.header().trees());
            assertEquals(10, predictor.score(Fixtures.features(100).finish()).response(99, 0), 1e-3);
        }
        assertThrows(ModelException.class, () -> Model.importFrom(new byte[] {1}, Map.of()));
    }

    @Test
    void aStepIsExplainedByItsFeature() {
        byte[] batch = Fixtures.features(51).finish();
        double[] baseMargins = new double[51];
        baseMargins[50] = 100;
        try (Model model = Fixtures.stepModel();
                Predictor predictor = predictor(model)) {
            assertArrayEquals(new double[] {2500}, model.importance("total_gain"), 1);
            assertNotEquals(predictor.leaves(batch)[0], predictor.leaves(batch)[3 * 50]);
            double[] contributions = predictor.contributions(batch, baseMargins);
            assertArrayEquals(new double[] {-5, 5, 5, 105}, Arrays.copyOfRange(contributions, 98, 102), 1e-3);
            assertEquals(110, predictor.score(batch, baseMargins).margin(50, 0), 1e-3);
            assertThrows(DataException.class, () -> predictor.score(batch, new double[1]));
        }
    }
}
