package emberwood.core;

import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Turns one feature's Java values into the numbers that {@code docs/model-format.md} says its splits compare. */
final class FeatureReader {
    private static final double UNKNOWN_CATEGORY = -1;
    private static final long MICROS_PER_SECOND = 1_000_000;
    private static final int NANOS_PER_MICRO = 1000;

    private enum Kind {
        NUMBER("a Number or a Boolean"),
        TEXT("a String"),
        DATE("a LocalDate"),
        TIMESTAMP("an Instant, an OffsetDateTime or a ZonedDateTime"),
        LOCAL_TIMESTAMP("a LocalDateTime");

        final String wanted;

        Kind(String wanted) {
            this.wanted = wanted;
        }
    }

    final int index;
    final String name;
    private final Kind kind;
    private final Map<String, Integer> codes = new HashMap<>();
    private final double marker;
    private final double roundedMarker;
    private final double floatMarker;

    /** @param markers as from {@link Native#modelMarkers} */
    FeatureReader(Model model, ModelHeader header, int index, double[] markers) {
        this.index = index;
        name = header.featureNames().get(index);
        kind = kindOf(header.featureKinds().get(index));
        if (kind == Kind.TEXT) {
            List<String> categories = model.categories(index);
            for (int code = 0; code < categories.size(); code++) {
                codes.put(categories.get(code), code);
            }
        }
        marker = markers[0];
        roundedMarker = markers[1];
        floatMarker = markers[2];
    }

    /** Returns NaN for a missing value. */
    double read(Object value) {
        if (value == null) {
            return Double.NaN;
        }
        switch (kind) {
            case TEXT:
                return readText(value);
            case DATE:
                return unlessMarked(readDay(value));
            case TIMESTAMP:
                return unlessMarked(micros(readInstant(value)));
            case LOCAL_TIMESTAMP:
                return unlessMarked(micros(readLocalTime(value).toInstant(ZoneOffset.UTC)));
            default:
                return readNumber(value);
        }
    }

    double read(double value) {
        if (kind != Kind.NUMBER) {
            throw refusal("a number");
        }
        return unlessMarked(value);
    }

    private double readNumber(Object value) {
        if (value instanceof Number) {
            double number = ((Number) value).doubleValue();
            return number == floatMarker && value instanceof Float ? Double.NaN : unlessMarked(number);
        }
        if (value instanceof Boolean) {
            return unlessMarked((Boolean) value ? 1 : 0);
        }
        throw mismatch(value);
    }

    private double readText(Object value) {
        if (!(value instanceof CharSequence)) {
            throw mismatch(value);
        }
        Integer code = codes.get(value.toString());
        return code == null ? UNKNOWN_CATEGORY : code;
    }

    private long readDay(Object value) {
        if (value instanceof LocalDate) {
            return ((LocalDate) value).toEpochDay();
        }
        if (value instanceof java.sql.Date) {
            return ((java.sql.Date) value).toLocalDate().toEpochDay();
        }
        throw mismatch(value);
    }

    private LocalDateTime readLocalTime(Object value) {
        if (value instanceof LocalDateTime) {
            return (LocalDateTime) value;
        }
        throw mismatch(value);
    }

    private Instant readInstant(Object value) {
        if (value instanceof Instant) {
            return (Instant) value;
        }
        if (value instanceof OffsetDateTime) {
            return ((OffsetDateTime) value).toInstant();
        }
        if (value instanceof ZonedDateTime) {
            return ((ZonedDateTime) value).toInstant();
        }
        if (value instanceof java.sql.Timestamp) {
            return ((java.sql.Timestamp) value).toInstant();
        }
        throw mismatch(value);
    }

    private static long micros(Instant time) {
        return time.getEpochSecond() * MICROS_PER_SECOND + time.getNano() / NANOS_PER_MICRO;
    }

    private double unlessMarked(double value) {
        return value == marker || value == roundedMarker ? Double.NaN : value;
    }

    private DataException mismatch(Object value) {
        return refusal("a " + value.getClass().getName());
    }

    private DataException refusal(String found) {
        return new DataException("feature '" + name + "' holds " + found + ", but the model needs " + kind.wanted);
    }

    private static Kind kindOf(String name) {
        switch (name) {
            case "text":
                return Kind.TEXT;
            case "date":
                return Kind.DATE;
            case "timestamp":
                return Kind.TIMESTAMP;
            case "local_timestamp":
                return Kind.LOCAL_TIMESTAMP;
            default:
                return Kind.NUMBER;
        }
    }
}
