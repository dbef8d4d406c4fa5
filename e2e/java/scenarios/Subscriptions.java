package scenarios;

import static common.Checks.expect;
import static common.Checks.expectEqual;
import static common.Checks.expectSequence;
import static common.Checks.waitUntil;
import static harness.Numbered.numberOf;
import static harness.Numbered.numbersOf;
import static harness.Numbered.payloadOf;
import static harness.Numbered.range;
import static harness.Numbered.receive;
import static harness.Numbered.receiveOne;
import static harness.Stage.UNBATCHED;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.apache.pulsar.client.api.SubscriptionType.Exclusive;
import static org.apache.pulsar.client.api.SubscriptionType.Failover;
import static org.apache.pulsar.client.api.SubscriptionType.Key_Shared;

import common.Scenario;
import harness.Stage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import org.apache.pulsar.client.api.BatcherBuilder;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerEventListener;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.impl.MessageImpl;

/** What only this client asks of a subscription. */
public final class Subscriptions {
    private static final int REWINDS = 30;

    private Subscriptions() {}

    @Scenario("Failover tells each consumer when it becomes active or inactive")
    public static void failoverEvents(Stage stage) throws Exception {
        Roles roles = new Roles();
        Consumer<byte[]> first = join(stage, roles, "first", 0);
        roles.await(Map.of("first/-1", true));
        Consumer<byte[]> second = join(stage, roles, "second", 0);
        roles.await(Map.of("first/-1", true, "second/-1", false));

        stage.publish(range(0, 10), UNBATCHED);
        first.acknowledgeCumulative(receive(first, 10).get(3));
        first.close();
        roles.await(Map.of("second/-1", true));
        expectSequence(stage.restOf(second), range(4, 10), "what the standby took over");
    }

    @Scenario("Failover gives partitions out by priority, and then by name")
    public static void failoverPriorities(Stage stage) throws Exception {
        stage.server().createPartitionedTopic(stage.topic(), 2);
        Roles roles = new Roles();
        join(stage, roles, "b", 1);
        roles.await(Map.of("b/0", true, "b/1", true));
        join(stage, roles, "a", 1);
        roles.await(Map.of("a/0", true, "a/1", false, "b/0", false, "b/1", true));
        Consumer<byte[]> urgent = join(stage, roles, "z", 0);
        roles.await(Map.of("z/0", true, "z/1", true, "a/0", false, "b/1", false));
        urgent.close();
        roles.await(Map.of("a/0", true, "b/1", true));
    }

    @Scenario("a rewind starts at the first unacknowledged message, whatever was on its way")
    public static void rewindsWithEpochs(Stage stage) throws Exception {
        int total = 20_000;
        stage.publish(range(0, total), UNBATCHED);
        Consumer<byte[]> consumer = stage.consumer(Exclusive)
                .receiverQueueSize(200)
                .isAckReceiptEnabled(true)
                .acknowledgmentGroupTime(0, MILLISECONDS)
                .subscribe();
        int next = 0;
        for (int epoch = 0; epoch < REWINDS; epoch++) {
            int acknowledged = 1 + stage.random().nextInt(200);
            consumer.acknowledgeCumulative(expectNext(consumer, epoch, next, acknowledged));
            next += acknowledged;
            // Taking more sends permits, so that deliveries of the old epoch cross the request to rewind.
            expectNext(consumer, epoch, next, 100 + stage.random().nextInt(100));
            consumer.redeliverUnacknowledgedMessages();
        }
        expectNext(consumer, REWINDS, next, total - next);
    }

    @Scenario("Key_Shared keeps each key of key-based batches at one consumer, in order")
    public static void keyBasedBatches(Stage stage) throws Exception {
        int total = 20_000;
        int keys = 100;
        List<List<Integer>> shares = List.of(listen(stage), listen(stage), listen(stage));
        try (Producer<byte[]> producer = stage.producer(1000).batcherBuilder(BatcherBuilder.KEY_BASED).create()) {
            for (int number = 0; number < total; number++) {
                producer.newMessage().key("key-" + number % keys).value(payloadOf(number)).sendAsync();
            }
            producer.flush();
        }
        waitUntil(() -> shares.stream().mapToInt(List::size).sum() >= total, "every message");

        expect(shares.stream().noneMatch(List::isEmpty), "a consumer got nothing");
        for (int key : range(0, keys)) {
            Predicate<Integer> hasKey = number -> number % keys == key;
            List<List<Integer>> holders = shares.stream()
                    .map(share -> share.stream().filter(hasKey).toList())
                    .filter(numbers -> !numbers.isEmpty())
                    .toList();
            expectEqual(holders.size(), 1, "how many consumers got key " + key);
            expectSequence(holders.get(0), range(0, total).stream().filter(hasKey).toList(), "key " + key);
        }
    }

    private static Consumer<byte[]> join(Stage stage, Roles roles, String name, int priority)
            throws PulsarClientException {
        return stage.consumer(Failover)
                .consumerName(name)
                .priorityLevel(priority)
                .consumerEventListener(roles)
                .subscribe();
    }

    /** Returns the last of them. */
    private static Message<byte[]> expectNext(Consumer<byte[]> consumer, long epoch, int first, int count)
            throws PulsarClientException {
        Message<byte[]> head = receiveOne(consumer);
        // The client checks a message's epoch and then queues it. One can slip by if a rewind comes between.
        if (epoch > 0 && ((MessageImpl<byte[]>) head).getConsumerEpoch() == epoch - 1) {
            head = receiveOne(consumer);
        }
        List<Message<byte[]>> messages = new ArrayList<>(List.of(head));
        messages.addAll(receive(consumer, count - 1));
        expectSequence(numbersOf(messages), range(first, first + count), "the messages of epoch " + epoch);
        return messages.get(count - 1);
    }

    /** Adds a Key_Shared consumer, and returns the list that its messages go to. */
    private static List<Integer> listen(Stage stage) throws PulsarClientException {
        List<Integer> share = new CopyOnWriteArrayList<>();
        stage.consumer(Key_Shared).messageListener((consumer, message) -> {
            consumer.acknowledgeAsync(message);
            share.add(numberOf(message));
        }).subscribe();
        return share;
    }

    /** Whether each consumer was last told that it is active, by {@code NAME/PARTITION}. */
    private static final class Roles implements ConsumerEventListener {
        private static final long serialVersionUID = 1;
        private final transient Map<String, Boolean> active = new ConcurrentHashMap<>();

        @Override
        public void becameActive(Consumer<?> consumer, int partition) {
            active.put(consumer.getConsumerName() + "/" + partition, true);
        }

        @Override
        public void becameInactive(Consumer<?> consumer, int partition) {
            active.put(consumer.getConsumerName() + "/" + partition, false);
        }

        void await(Map<String, Boolean> expected) throws Exception {
            waitUntil(() -> active.entrySet().containsAll(expected.entrySet()), "the roles " + expected);
        }
    }
}
