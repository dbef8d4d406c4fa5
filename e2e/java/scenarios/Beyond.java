package scenarios;

import static common.Checks.PATIENCE_SECONDS;
import static common.Checks.expect;
import static common.Checks.expectEqual;
import static common.Checks.expectSequence;
import static common.Checks.waitUntil;
import static harness.Numbered.numberOf;
import static harness.Numbered.numbersOf;
import static harness.Numbered.payloadOf;
import static harness.Numbered.range;
import static harness.Numbered.readAvailable;
import static harness.Numbered.receive;
import static harness.Numbered.receiveOne;
import static harness.Stage.UNBATCHED;
import static harness.Stage.awaitAll;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import common.Scenario;
import harness.OwnNamespace;
import harness.Stage;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.pulsar.client.api.CompressionType;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerBuilder;
import org.apache.pulsar.client.api.DeadLetterPolicy;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.SubscriptionType;

/** What Varve does and Pulsar does not. */
public final class Beyond {
    private Beyond() {}

    @Scenario("delivery counts survive a kill, and the broker dead-letters one message of a batch")
    public static void deadLetters(Stage stage) throws Exception {
        OwnNamespace namespace = new OwnNamespace(stage);
        Consumer<byte[]> consumer = quickToNack(stage).subscribe();
        namespace.onVarveTopic("PUT", "subscriptions/main/dead-letter-policy", "{\"maxDeliveries\":2}");
        stage.publish(range(0, 3), 3);
        for (Message<byte[]> message : receive(consumer, 3)) {
            if (numberOf(message) == 1) {
                consumer.negativeAcknowledge(message);
            } else {
                consumer.acknowledge(message);
            }
        }
        expectEqual(receiveOne(consumer).getRedeliveryCount(), 1, "the count before the kill");

        stage.crash();
        consumer = quickToNack(stage).subscribe();
        Message<byte[]> again = receiveOne(consumer);
        expectEqual(List.of(numberOf(again), again.getRedeliveryCount()), List.of(1, 1), "the message and its count");
        consumer.negativeAcknowledge(again);
        waitUntil(() -> namespace.backlog() == 0, "the message to be given up");
        namespace.onVarveTopic("POST", "subscriptions/main/redrive", "{}");
        expectSequence(stage.restOf(consumer), List.of(1), "what came back");
        expectSequence(readAvailable(stage.reader(MessageId.earliest).create()), List.of(0, 1, 2, -1), "a reader's");
    }

    @Scenario("a redrive sends back what the client itself dead-lettered")
    public static void clientDeadLetters(Stage stage) throws Exception {
        OwnNamespace namespace = new OwnNamespace(stage);
        DeadLetterPolicy policy = DeadLetterPolicy.builder().maxRedeliverCount(1).initialSubscriptionName("k").build();
        Consumer<byte[]> consumer = quickToNack(stage).deadLetterPolicy(policy).subscribe();
        stage.publish(List.of(7), UNBATCHED);
        consumer.negativeAcknowledge(receiveOne(consumer));
        consumer.negativeAcknowledge(receiveOne(consumer));
        waitUntil(() -> namespace.backlog() == 0, "the client to give the message up");
        namespace.onVarveTopic("POST", "subscriptions/main/redrive", "{}");
        expectSequence(stage.restOf(consumer), List.of(7), "what came back");
    }

    @Scenario("Key_Shared keeps the keys of default batches apart, and their acks through a kill")
    public static void mixedKeys(Stage stage) throws Exception {
        BlockingQueue<Map.Entry<Consumer<byte[]>, Message<byte[]>>> inbox = new LinkedBlockingQueue<>();
        ConsumerBuilder<byte[]> builder = stage.consumer(SubscriptionType.Key_Shared)
                .acknowledgmentGroupTime(0, SECONDS)
                .isAckReceiptEnabled(true)
                .messageListener((consumer, message) -> inbox.add(Map.entry(consumer, message)));
        awaitAll(List.of(builder.subscribeAsync(), builder.subscribeAsync()));
        Producer<byte[]> producer = stage.producer(50).compressionType(CompressionType.LZ4).create();
        awaitAll(range(0, 200).stream()
                .map(n -> producer.newMessage().key("k" + n % 20).value(payloadOf(n)).sendAsync())
                .toList());

        Map<String, Consumer<byte[]>> owners = new HashMap<>();
        for (int count = 0; count < 200; count++) {
            var received = inbox.poll(PATIENCE_SECONDS, SECONDS);
            String key = received.getValue().getKey();
            expect(owners.computeIfAbsent(key, any -> received.getKey()) == received.getKey(), key + " was at both");
            if (numberOf(received.getValue()) % 2 == 0) {
                received.getKey().acknowledge(received.getValue());
            }
        }
        expectEqual(new HashSet<>(owners.values()).size(), 2, "how many consumers had keys");
        stage.crash();
        List<Integer> odd = range(0, 200).stream().filter(number -> number % 2 == 1).toList();
        expectSequence(stage.restOf(stage.consumer(SubscriptionType.Key_Shared).subscribe()), odd, "what is left");
    }

    @Scenario("truncation cuts a batch through a kill, and an explanation names the consumer that holds the rest")
    public static void truncates(Stage stage) throws Exception {
        OwnNamespace namespace = new OwnNamespace(stage);
        stage.publish(range(0, 10), 10);
        namespace.onVarveTopic("POST", "truncate", "{\"before\":4}");
        stage.crash();
        Consumer<byte[]> consumer = stage.consumer(SubscriptionType.Shared).consumerName("sleeper").subscribe();
        List<Message<byte[]>> rest = receive(consumer, 6);
        expectSequence(numbersOf(rest), range(4, 10), "what is left");
        String explanation = namespace.onVarveTopic("GET", "explanation", "");
        expect(explanation.contains("sleeper"), "it does not name the consumer: " + explanation);
        rest.forEach(consumer::acknowledgeAsync);
        waitUntil(() -> namespace.backlog() == 0, "the backlog to be empty");
    }

    private static ConsumerBuilder<byte[]> quickToNack(Stage stage) {
        return stage.consumer(SubscriptionType.Shared)
                .negativeAckRedeliveryDelay(10, MILLISECONDS)
                .acknowledgmentGroupTime(0, SECONDS)
                .isAckReceiptEnabled(true);
    }
}
