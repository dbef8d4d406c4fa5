package harness;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.TreeMap;

/** Lists or plays the scenarios of one class in {@code scenarios}. The Vitest suite runs this. */
public final class Main {
    private Main() {}

    public static void main(String[] args) throws Exception {
        Map<String, Method> scenarios = scenariosIn(args[1]);
        if ("list".equals(args[0])) {
            scenarios.keySet().forEach(System.out::println);
            return;
        }
        Stage stage = new Stage(new Server(args[3]), Long.parseLong(args[4]));
        // Returning would wait for the client's threads.
        System.exit(play(scenarios.get(args[2]), stage) ? 0 : 1);
    }

    private static Map<String, Method> scenariosIn(String group) throws ClassNotFoundException {
        Map<String, Method> scenarios = new TreeMap<>();
        for (Method method : Class.forName("scenarios." + group).getMethods()) {
            Scenario scenario = method.getAnnotation(Scenario.class);
            if (scenario != null) {
                scenarios.put(scenario.value(), method);
            }
        }
        return scenarios;
    }

    private static boolean play(Method scenario, Stage stage) throws IllegalAccessException {
        try {
            scenario.invoke(null, stage);
            return true;
        } catch (InvocationTargetException failure) {
            failure.getCause().printStackTrace();
            return false;
        }
    }
}
