package emberwood.core;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** What every {@link Trainer} can be given, wherever its rows come from. */
public abstract class TrainerBuilder<B extends TrainerBuilder<B>> {
    private Map<String, ?> parameters = Collections.emptyMap();
    private Placement placement = Placement.wholeMachine();
    private Team team;
    private Model start;
    private CustomObjective objective;
    private CustomMetric metric;

    TrainerBuilder() {}

    /** Values by name or alias. */
    public final B parameters(Map<String, ?> values) {
        parameters = values;
        return self();
    }

    public final B placement(Placement where) {
        placement = where;
        return self();
    }

    /** A team that has been joined. The caller closes it, after the trainer. Without one it trains alone. */
    public final B team(Team joined) {
        team = joined;
        return self();
    }

    /**
     * Adds {@code numRounds} rounds to this model, whose features the rows must have in the same order. It may be closed
     * once the trainer is open.
     */
    public final B start(Model model) {
        start = model;
        return self();
    }

    /** Takes the place of the parameter {@code objective}. */
    public final B objective(CustomObjective function) {
        objective = function;
        return self();
    }

    /** Comes after the metrics in {@code evalMetric}, so it decides early stopping. */
    public final B metric(CustomMetric function) {
        metric = function;
        return self();
    }

    public final Trainer open() {
        NativeLibrary.load();
        long teamHandle = team == null ? 0 : team.handle();
        long handle = open(Parameters.flatten(completed()), placement, teamHandle, start == null ? 0 : start.handle);
        return new Trainer(handle, team, objective, metric);
    }

    abstract B self();

    /** Returns the trainer's handle. */
    abstract long open(String[] parameters, Placement placement, long team, long start);

    /** The parameters, with what tells the engine to call the custom functions. */
    private Map<String, Object> completed() {
        Map<String, Object> values = new LinkedHashMap<>(parameters);
        if (objective != null) {
            Object named = values.put("objective", "custom");
            if (named != null && !named.equals("custom")) {
                throw new ParameterException(
                        "objective is " + named + ", but there is a custom objective too; keep one");
            }
        }
        if (metric != null) {
            String name = values.keySet().stream()
                    .filter(alias -> Parameters.resolve(alias).equals("evalMetric"))
                    .findFirst()
                    .orElse("evalMetric");
            String others = String.valueOf(values.getOrDefault(name, "")).trim();
            if (!others.contains("custom:")) {
                String own = metric.isHigherBetter() ? "custom:max" : "custom:min";
                values.put(name, others.isEmpty() ? own : others + "," + own);
            }
        }
        return values;
    }
}
