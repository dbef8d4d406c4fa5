package traffic;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.PrintWriter;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.ReaderBuilder;

/** Reads a topic from its start, and then follows it. */
final class Reading extends Actor {
    private final ReaderBuilder<byte[]> builder;

    Reading(Order order, PrintWriter events, PulsarClient client) {
        super(order, events);
        builder = client.newReader().topic(order.text("topic")).startMessageId(MessageId.earliest);
    }

    @Override
    void act() throws Exception {
        try (Reader<byte[]> reader = open(builder::create)) {
            while (!isStopped()) {
                Message<byte[]> message = reader.readNext(POLL_MS, MILLISECONDS);
                if (message != null) {
                    reportReceived(message);
                }
            }
        }
    }
}
