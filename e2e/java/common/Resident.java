package common;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Plays the scenarios that e2e/src/clients/resident-program.ts asks for, each on a thread of its own. */
public final class Resident {
    private Resident() {}

    /** Makes what one scenario plays with. */
    public interface StageMaker {
        /** @param given the values that came with the scenario's title */
        AutoCloseable make(List<String> given) throws Exception;
    }

    /**
     * Never returns.
     *
     * @param groups the names of the package's classes, with commas between
     */
    public static void serve(Control control, String scenarioPackage, String groups, StageMaker stages)
            throws ClassNotFoundException {
        Map<String, Method> scenarios = scenariosIn(scenarioPackage, groups.split(","));
        control.order("offer", String.join("\n", scenarios.keySet()));
        while (true) {
            List<String> wanted = control.order("next").lines().toList();
            String title = wanted.get(0);
            List<String> given = wanted.subList(1, wanted.size());
            new Thread(() -> control.order("verdict", title, failureOf(scenarios.get(title), stages, given))).start();
        }
    }

    private static Map<String, Method> scenariosIn(String scenarioPackage, String[] groups)
            throws ClassNotFoundException {
        Map<String, Method> scenarios = new TreeMap<>();
        for (String group : groups) {
            for (Method method : Class.forName(scenarioPackage + "." + group).getDeclaredMethods()) {
                Scenario scenario = method.getAnnotation(Scenario.class);
                if (scenario != null && scenarios.put(group + ": " + scenario.value(), method) != null) {
                    throw new IllegalStateException("two scenarios have the title " + scenario.value());
                }
            }
        }
        return scenarios;
    }

    /** Empty if it passed. */
    private static String failureOf(Method scenario, StageMaker stages, List<String> given) {
        try (AutoCloseable stage = stages.make(given)) {
            scenario.invoke(null, stage);
            return "";
        } catch (InvocationTargetException failure) {
            return traceOf(failure.getCause());
        } catch (Exception failure) {
            return traceOf(failure);
        }
    }

    private static String traceOf(Throwable failure) {
        StringWriter trace = new StringWriter();
        failure.printStackTrace(new PrintWriter(trace));
        return trace.toString();
    }
}
