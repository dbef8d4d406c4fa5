package harness;

import common.Control;
import common.Resident;
import java.util.List;
import org.apache.pulsar.client.api.PulsarClientException;

/** Plays the scenarios for Pulsar's client. */
public final class Main {
    private Main() {}

    public static void main(String[] args) throws ClassNotFoundException {
        Resident.serve(new Control(args[1]), "scenarios", args[0], Main::stageFor);
    }

    /** Each scenario comes with a URL for the orders about its server, and with a seed. */
    private static Stage stageFor(List<String> given) throws PulsarClientException {
        return new Stage(new Server(new Control(given.get(0))), Long.parseLong(given.get(1)));
    }
}
