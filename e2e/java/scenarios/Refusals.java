package scenarios;

import static common.Checks.expectRefusal;

import common.Scenario;
import harness.Stage;
import org.apache.pulsar.client.api.ClientBuilder;
import org.apache.pulsar.client.api.PulsarClient;

/** What Varve will not do is refused outright, and the reason reaches the caller. */
public final class Refusals {
    private Refusals() {}

    @Scenario("transactions are refused when the client is built")
    public static void transactions(Stage stage) {
        ClientBuilder builder = PulsarClient.builder().serviceUrl(stage.server().pulsarUrl());
        expectRefusal(builder.enableTransaction(true)::build, "does not support transactions");
    }
}
