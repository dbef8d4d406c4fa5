package traffic;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.PrintWriter;
import java.util.Set;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerBuilder;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.SubscriptionType;

/** Acknowledges messages one by one. */
final class Consuming extends Actor {
    private final ConsumerBuilder<byte[]> builder;
    private final String acks;
    /** The subscription's offsets that have an ack receipt. */
    private final Set<Long> receipts;

    Consuming(Order order, PrintWriter events, PulsarClient client, Set<Long> receipts) {
        super(order, events);
        this.receipts = receipts;
        acks = order.text("acks");
        builder = client.newConsumer()
                .topic(order.text("topic"))
                .subscriptionName(order.text("subscription"))
                .subscriptionType(SubscriptionType.valueOf(order.text("type")))
                .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest);
        if ("receipted".equals(acks)) {
            // Ungrouped, each ack is a request of its own, so its future stands for its own receipt.
            builder.isAckReceiptEnabled(true)
                    .enableBatchIndexAcknowledgment(true)
                    .acknowledgmentGroupTime(0, MILLISECONDS);
        }
    }

    @Override
    void act() throws Exception {
        try (Consumer<byte[]> consumer = open(builder::subscribe)) {
            while (!isStopped()) {
                Message<byte[]> message = consumer.receive(POLL_MS, MILLISECONDS);
                if (message != null) {
                    reportReceived(message);
                    acknowledge(consumer, message);
                }
            }
        }
    }

    private void acknowledge(Consumer<byte[]> consumer, Message<byte[]> message) throws PulsarClientException {
        if ("plain".equals(acks)) {
            consumer.acknowledge(message);
            return;
        }
        long offset = offsetOf(message.getMessageId());
        // A second ack would cover up that the broker has forgotten the first.
        if ("none".equals(acks) || receipts.contains(offset)) {
            return;
        }
        // An ack fails only with its connection, and then the message comes again unless the ack was stored.
        consumer.acknowledgeAsync(message).thenRun(() -> {
            receipts.add(offset);
            report("acked", offset);
        });
    }
}
