package emberwood.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LoaderTest {
    @TempDir
    Path folder;

    @BeforeEach
    void loadThisCopyFirst() {
        NativeLibrary.load();
    }

    @AfterEach
    void forgetTheFolder() {
        System.clearProperty(NativeLibrary.FOLDER_PROPERTY);
    }

    @Test
    void aSecondClassLoaderGetsItsOwnLibraryAndExceptions() throws Exception {
        System.setProperty(NativeLibrary.FOLDER_PROPERTY, folder.toString());
        try (URLClassLoader second = anotherCopy()) {
            Method resolve = resolveIn(second);
            assertEquals("learningRate", resolve.invoke(null, "eta"));
            assertSame(second, failure(resolve).getClass().getClassLoader());
        }
        assertEquals("learningRate", Parameters.resolve("eta"));
        assertTrue(Files.readString(Path.of("/proc/self/maps")).contains(folder.toString()));
        try (Stream<Path> left = Files.list(folder)) {
            assertEquals(List.of(), left.toList());
        }
    }

    @Test
    void anUnusableFolderIsNamedWithTheSettingOnEveryCall() throws Exception {
        String absent = folder.resolve("absent").toString();
        System.setProperty(NativeLibrary.FOLDER_PROPERTY, absent);
        try (URLClassLoader second = anotherCopy()) {
            for (Throwable error : List.of(failure(resolveIn(second)), failure(resolveIn(second)))) {
                assertEquals(
                        NativeLibraryException.class.getName(), error.getClass().getName());
                assertTrue(error.getMessage().contains(absent), error.getMessage());
                assertTrue(error.getMessage().contains("-Demberwood.native.dir="), error.getMessage());
            }
        }
    }

    private static URLClassLoader anotherCopy() {
        URL classes = Parameters.class.getProtectionDomain().getCodeSource().getLocation();
        return new URLClassLoader(new URL[] {classes}, ClassLoader.getPlatformClassLoader());
    }

    private static Method resolveIn(ClassLoader loader) throws ReflectiveOperationException {
        return loader.loadClass(Parameters.class.getName()).getMethod("resolve", String.class);
    }

    private static Throwable failure(Method resolve) {
        return assertThrows(InvocationTargetException.class, () -> resolve.invoke(null, "no such name"))
                .getCause();
    }
}
