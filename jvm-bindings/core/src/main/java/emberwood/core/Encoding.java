package emberwood.core;

import java.util.Arrays;
import java.util.Locale;

/** What the bits in a packed feature column mean. */
public enum Encoding {
    /** IEEE half precision. */
    F16(2),
    BF16(2),
    /** The 8-bit float that has no infinities, also called {@code float8_e4m3fn}. */
    E4M3(1),
    E5M2(1),
    I8(1),
    U8(1),
    I16(2),
    F32(4);

    private final int bytes;

    Encoding(int bytes) {
        this.bytes = bytes;
    }

    /** @throws ParameterException if no encoding has this name, in any letter case */
    public static Encoding named(String name) {
        return Arrays.stream(values())
                .filter(encoding -> encoding.name().equalsIgnoreCase(name))
                .findFirst()
                .orElseThrow(() -> new ParameterException(
                        "there is no encoding '" + name + "'; use one of " + Arrays.toString(values())));
    }

    /** The size of one value. */
    public int bytes() {
        return bytes;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
