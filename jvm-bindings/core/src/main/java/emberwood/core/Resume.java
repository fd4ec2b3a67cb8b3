package emberwood.core;

import java.io.Serializable;
import java.util.Objects;

/** A {@link Trainer#checkpoint} to go on from, and what to do if it was made from other rows or parameters. */
public final class Resume implements Serializable {
    private static final long serialVersionUID = 1L;

    final byte[] checkpoint;
    final boolean mustMatch;

    private Resume(byte[] checkpoint, boolean mustMatch) {
        this.checkpoint = Objects.requireNonNull(checkpoint);
        this.mustMatch = mustMatch;
    }

    /** For a retry, whose input may have been computed again. A mismatch is logged, and the fit starts afresh. */
    public static Resume recovery(byte[] checkpoint) {
        return new Resume(checkpoint, false);
    }

    /** For a checkpoint from storage. A mismatch is refused. */
    public static Resume saved(byte[] checkpoint) {
        return new Resume(checkpoint, true);
    }
}
