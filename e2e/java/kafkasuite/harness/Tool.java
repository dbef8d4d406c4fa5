package kafkasuite.harness;

import static common.Checks.expect;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.utils.internals.Exit;

/** Runs Kafka's command-line tools inside this JVM, each with a console of its own. */
public final class Tool {
    private static final String PACKAGE = "org.apache.kafka.tools.";
    private static final InheritableThreadLocal<Tool> RUNNING = new InheritableThreadLocal<>();

    private final InputStream input;
    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private final List<Runnable> shutdownHooks = new ArrayList<>();
    private Integer exitCode;

    /** Unwinds a tool that asks to exit. */
    private static final class Exited extends Error {
        private static final long serialVersionUID = 1;
    }

    private Tool(String input) {
        this.input = new ByteArrayInputStream(input.getBytes(UTF_8));
    }

    /** Returns what it printed, and fails unless it succeeds. */
    public static String run(Stage stage, String name, String arguments) throws Exception {
        return run(stage, name, arguments, "");
    }

    public static String run(Stage stage, String name, String arguments, String input) throws Exception {
        Tool tool = new Tool(input);
        tool.execute(stage, name, arguments);
        String printed = tool.output.toString(UTF_8);
        expect(tool.exitCode == null || tool.exitCode == 0, name + " " + arguments + " failed:\n" + printed);
        // The tools catch most of their failures, and some then exit with 0.
        expect(!printed.contains("Exception"), name + " " + arguments + " complained:\n" + printed);
        return printed;
    }

    /** Returns what it printed, however it ends. */
    public static String attempt(Stage stage, String name, String arguments) throws Exception {
        Tool tool = new Tool("");
        tool.execute(stage, name, arguments);
        return tool.output.toString(UTF_8);
    }

    static void takeOverTheConsole() {
        System.setOut(new PrintStream(routed(System.out), true, UTF_8));
        System.setIn(new InputStream() {
            @Override
            public int read() throws IOException {
                return RUNNING.get().input.read();
            }
        });
        Exit.setExitProcedure((code, message) -> RUNNING.get().exit(code));
        Exit.setShutdownHookAdder((name, hook) -> RUNNING.get().shutdownHooks.add(hook));
    }

    private static OutputStream routed(OutputStream otherwise) {
        return new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                Tool tool = RUNNING.get();
                (tool == null ? otherwise : tool.output).write(value);
            }
        };
    }

    private void execute(Stage stage, String name, String arguments) throws Exception {
        Path settings = Files.writeString(Files.createTempFile("varve-test-", ""), "enable.metrics.push=false\n");
        String line = arguments + " --bootstrap-server " + stage.address() + " --command-config " + settings;
        RUNNING.set(this);
        try {
            Class.forName(PACKAGE + name).getMethod("main", String[].class).invoke(null, (Object) line.split(" "));
        } catch (InvocationTargetException ending) {
            if (!(ending.getCause() instanceof Exited)) {
                throw ending;
            }
        } finally {
            shutdownHooks.forEach(Runnable::run);
            RUNNING.remove();
            Files.delete(settings);
        }
    }

    /** Only the first code counts, since a tool may catch its own unwinding and exit again. */
    private void exit(int code) {
        if (exitCode == null) {
            exitCode = code;
        }
        throw new Exited();
    }
}
