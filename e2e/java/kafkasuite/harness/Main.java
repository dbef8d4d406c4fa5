package kafkasuite.harness;

import common.Control;
import common.Resident;

/** Plays the scenarios for Kafka's client and tools. */
public final class Main {
    private Main() {}

    public static void main(String[] args) throws ClassNotFoundException {
        Control control = new Control(args[1]);
        Tool.takeOverTheConsole();
        Resident.serve(control, "kafkasuite.scenarios", args[0], given -> new Stage(control));
    }
}
