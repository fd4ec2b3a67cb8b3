package emberwood.core;

import java.util.Collections;
import java.util.Map;

/** What every {@link Trainer} can be given, wherever its rows come from. */
public abstract class TrainerBuilder<B extends TrainerBuilder<B>> {
    private Map<String, ?> parameters = Collections.emptyMap();
    private Placement placement = Placement.wholeMachine();
    private Team team;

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

    public final Trainer open() {
        NativeLibrary.load();
        return new Trainer(open(Parameters.flatten(parameters), placement, team == null ? 0 : team.handle()), team);
    }

    abstract B self();

    /** Returns the trainer's handle. */
    abstract long open(String[] parameters, Placement placement, long team);
}
