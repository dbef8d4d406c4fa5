package common;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Assertions whose messages say what went wrong, even among 100,000 values. */
public final class Checks {
    public static final int PATIENCE_SECONDS = 60;
    private static final int POLL_MS = 5;
    private static final int SHOWN = 5;

    private Checks() {}

    /** Something that is expected to fail. */
    public interface Action {
        void run() throws Exception;
    }

    public static void expect(boolean condition, String complaint) {
        if (!condition) {
            throw new AssertionError(complaint);
        }
    }

    public static void expectEqual(Object actual, Object expected, String what) {
        expect(Objects.equals(actual, expected), what + ": expected " + expected + ", got " + actual);
    }

    public static <T> void expectSequence(List<T> actual, List<T> expected, String what) {
        if (actual.equals(expected)) {
            return;
        }
        int index = 0;
        while (index < actual.size() && index < expected.size() && actual.get(index).equals(expected.get(index))) {
            index++;
        }
        throw new AssertionError("%s: from position %d expected %s, got %s (%d expected in all, %d got)"
                .formatted(what, index, excerpt(expected, index), excerpt(actual, index), expected.size(),
                        actual.size()));
    }

    public static void expectPrinted(String output, String pattern) {
        boolean found = Pattern.compile(pattern, Pattern.MULTILINE).matcher(output).find();
        expect(found, "expected " + pattern + " in:\n" + output);
    }

    /** The action must fail, and with this reason somewhere among the causes. */
    public static void expectRefusal(Action action, String reason) {
        expectCause(action, cause -> String.valueOf(cause.getMessage()).contains(reason), "say: " + reason);
    }

    /** The action must fail, with an exception of this kind somewhere among the causes. */
    public static void expectFailure(Class<? extends Exception> kind, Action action) {
        expectCause(action, kind::isInstance, "throw " + kind.getSimpleName());
    }

    public static void waitUntil(Callable<Boolean> condition, String what) throws Exception {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
        while (!condition.call()) {
            expect(System.nanoTime() < deadline, "gave up waiting for " + what);
            Thread.sleep(POLL_MS);
        }
    }

    private static void expectCause(Action action, Predicate<Throwable> isWanted, String wanted) {
        try {
            action.run();
        } catch (Exception failure) {
            for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
                if (isWanted.test(cause)) {
                    return;
                }
            }
            throw new AssertionError("it failed, but did not " + wanted, failure);
        }
        throw new AssertionError("it succeeded, and did not " + wanted);
    }

    private static <T> List<T> excerpt(List<T> values, int from) {
        return values.subList(from, Math.min(from + SHOWN, values.size()));
    }
}
