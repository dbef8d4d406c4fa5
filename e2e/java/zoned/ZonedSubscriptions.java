package zoned;

import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerBuilder;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.SubscriptionType;

/** For each type, acknowledges the even ones of ten messages, and prints what a second consumer is then given. */
public final class ZonedSubscriptions {
    private static final int COUNT = 10;

    private ZonedSubscriptions() {}

    public static void main(String[] args) throws Exception {
        try (PulsarClient client = PulsarClient.builder().serviceUrl(args[0]).listenerName("zone=" + args[2]).build()) {
            Producer<String> producer = client.newProducer(Schema.STRING).topic(args[1]).enableBatching(false).create();
            for (int number = 0; number < COUNT; number++) {
                producer.newMessage().key("k" + number).value(String.valueOf(number)).sendAsync();
            }
            producer.flush();
            for (SubscriptionType type : SubscriptionType.values()) {
                String name = type.name().replace("_", "");
                ConsumerBuilder<String> builder = client.newConsumer(Schema.STRING)
                        .topic(args[1])
                        .subscriptionName(name)
                        .subscriptionType(type)
                        .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest);
                System.out.println("left " + name + leftAfterAcknowledging(builder));
            }
        }
    }

    private static String leftAfterAcknowledging(ConsumerBuilder<String> builder) throws Exception {
        try (Consumer<String> first = builder.subscribe()) {
            for (int count = 0; count < COUNT; count++) {
                Message<String> message = first.receive();
                if (Integer.parseInt(message.getValue()) % 2 == 0) {
                    first.acknowledge(message);
                }
            }
        }
        StringBuilder left = new StringBuilder();
        try (Consumer<String> second = builder.subscribe()) {
            for (int count = 0; count < COUNT / 2; count++) {
                left.append(' ').append(second.receive().getValue());
            }
        }
        return left.toString();
    }
}
