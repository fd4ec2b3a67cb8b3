package emberwood.core;

import java.util.Objects;

/** Receives the native library's log. Until a sink is set, warnings and errors go to standard error. */
public final class NativeLog {
    /** From most to least severe. */
    public enum Level {
        ERROR,
        WARN,
        INFO,
        DEBUG
    }

    /** May be called from any thread, native ones included. An exception that it throws is dropped. */
    @FunctionalInterface
    public interface Sink {
        void log(Level level, String message);
    }

    private static volatile Sink sink = (level, message) -> {
        if (level.compareTo(Level.WARN) <= 0) {
            System.err.println("emberwood " + level + ": " + message);
        }
    };

    private NativeLog() {}

    public static void setSink(Sink newSink) {
        sink = Objects.requireNonNull(newSink);
    }

    /** Called by the native library. */
    private static void write(String level, String message) {
        sink.log(Level.valueOf(level), message);
    }
}
