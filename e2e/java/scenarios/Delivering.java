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
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerBuilder;
import org.apache.pulsar.client.api.KeySharedPolicy;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.Range;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.SubscriptionType;

/** Who gets which message, and when. */
public final class Delivering {
    /** At 10 a second, with a second's worth saved up, 30 cannot pass in less. */
    private static final long LEAST_MS_FOR_THIRTY = 1500;
    /**
     * Lateness is counted in turns, and not by the clock. A turn is a wait in which nothing came, and then an answer
     * from the broker, so a stall of either process costs only one. They come to 2 s or more: half the delays' spread.
     */
    private static final int MOST_TURNS_LATE = 40;
    private static final int TURN_MS = 50;

    private Delivering() {}

    @Scenario("with an unacked limit of 1, three consumers that sometimes nack finish 5,000 messages")
    public static void unackedLimit(Stage stage) throws Exception {
        OwnNamespace namespace = new OwnNamespace(stage);
        namespace.set("maxUnackedMessagesPerConsumer", "1");
        Set<Integer> finished = ConcurrentHashMap.newKeySet();
        ConsumerBuilder<byte[]> builder = stage.consumer(SubscriptionType.Shared)
                .acknowledgmentGroupTime(0, SECONDS)
                .negativeAckRedeliveryDelay(10, MILLISECONDS)
                .messageListener((consumer, message) -> {
                    if (numberOf(message) % 250 == 0 && message.getRedeliveryCount() == 0) {
                        consumer.negativeAcknowledge(message);
                    } else {
                        finished.add(numberOf(message));
                        consumer.acknowledgeAsync(message);
                    }
                });
        awaitAll(List.of(builder.subscribeAsync(), builder.subscribeAsync(), builder.subscribeAsync()));
        stage.publish(range(0, 5000), UNBATCHED);
        waitUntil(() -> finished.size() == 5000, "every message");
        waitUntil(() -> namespace.backlog() == 0, "every acknowledgement");
    }

    @Scenario("20 messages delayed by 1 to 5 s all arrive with no further publish, none early and none late")
    public static void delays(Stage stage) throws Exception {
        Consumer<byte[]> consumer = stage.consumer(SubscriptionType.Shared).subscribe();
        Producer<byte[]> producer = stage.producer(UNBATCHED).create();
        producer.send(payloadOf(-1));
        receiveOne(consumer);
        long first = System.currentTimeMillis() + 1000;
        // 7 and 20 share no factor, so this is every number, out of order.
        List<Integer> shuffled = range(0, 20).stream().map(index -> index * 7 % 20).toList();
        awaitAll(shuffled.stream()
                .map(n -> producer.newMessage().value(payloadOf(n)).deliverAt(first + 210L * n).sendAsync())
                .toList());
        Set<Integer> arrived = new HashSet<>();
        int[] turnsLate = new int[20];
        while (arrived.size() < 20) {
            long turnBegan = System.currentTimeMillis();
            Message<byte[]> message = consumer.receive(TURN_MS, MILLISECONDS);
            if (message == null) {
                // This does not reach the subscription, so it prompts no delivery.
                stage.client().getPartitionsForTopic(stage.topic(), false).get(PATIENCE_SECONDS, SECONDS);
                for (int n : range(0, 20)) {
                    long lateMs = turnBegan - (first + 210L * n);
                    if (lateMs > 0 && !arrived.contains(n)) {
                        expect(++turnsLate[n] <= MOST_TURNS_LATE, n + " has not come, " + lateMs + " ms past its time");
                    }
                }
                continue;
            }
            int number = numberOf(message);
            long earlyMs = first + 210L * number - System.currentTimeMillis();
            expect(earlyMs <= 0, number + " came " + earlyMs + " ms early");
            expect(arrived.add(number), number + " came twice");
        }
    }

    @Scenario("a chunked message, a seek, a delay and a time to live all outlast a kill")
    public static void outlastAKill(Stage stage) throws Exception {
        String chunked = stage.topic() + "-chunked";
        String sought = stage.topic() + "-sought";
        String delayed = stage.topic() + "-delayed";

        stage.useTopic(chunked);
        byte[] large = new byte[10_000];
        stage.random().nextBytes(large);
        Consumer<byte[]> holder = stage.consumer(SubscriptionType.Shared).subscribe();
        stage.producer(UNBATCHED).enableChunking(true).chunkMaxMessageSize(1000).create().send(large);
        receiveOne(holder);

        stage.useTopic(sought);
        Consumer<byte[]> seeker = stage.consumer(SubscriptionType.Exclusive).isAckReceiptEnabled(true).subscribe();
        List<MessageId> ids = stage.publish(range(0, 10), UNBATCHED);
        seeker.acknowledgeCumulative(receive(seeker, 10).get(9));
        seeker.seek(ids.get(6));

        OwnNamespace expiring = new OwnNamespace(stage);
        expiring.set("messageTTL", "2");
        stage.consumer(SubscriptionType.Exclusive).subscribe().close();
        stage.publish(range(0, 5), UNBATCHED);

        stage.useTopic(delayed);
        stage.consumer(SubscriptionType.Shared).subscribe().close();
        long due = System.currentTimeMillis() + 3000;
        stage.producer(UNBATCHED).create().newMessage().value(payloadOf(7)).deliverAt(due).send();

        stage.crash();
        expectEqual(numberOf(receiveOne(stage.consumer(SubscriptionType.Shared).subscribe())), 7, "the delayed one");
        expect(System.currentTimeMillis() >= due, "the delayed message came early");
        stage.useTopic(chunked);
        byte[] again = receiveOne(stage.consumer(SubscriptionType.Shared).subscribe()).getValue();
        expect(Arrays.equals(again, large), "the chunked message is not whole");
        stage.useTopic(sought);
        Consumer<byte[]> heir = stage.consumer(SubscriptionType.Exclusive).subscribe();
        expectSequence(stage.restOf(heir), range(6, 10), "what came after the seek");
        waitUntil(() -> expiring.backlog() == 0, "the backlog to expire");
    }

    @Scenario("sticky ranges share out the keys, and a reader's ranges filter them")
    public static void ranges(Stage stage) throws Exception {
        Consumer<byte[]> low = sticky(stage, 0, 32_767).subscribe();
        Consumer<byte[]> high = sticky(stage, 32_768, 65_535).subscribe();
        Throwable overlap = sticky(stage, 100, 200).subscribeAsync().handle((value, error) -> error).get();
        expect(overlap != null, "a range that overlaps was taken");
        // The low 16 bits of their Murmur3 hashes are 27058, 54879, 5235 and 34875.
        List<String> keys = List.of("a", "c", "d", "f");
        Producer<byte[]> producer = stage.producer(UNBATCHED).create();
        for (int number : range(0, 4)) {
            producer.newMessage().key(keys.get(number)).value(payloadOf(number)).send();
        }
        expectSequence(numbersOf(receive(low, 2)), List.of(0, 2), "the low range");
        expectSequence(numbersOf(receive(high, 2)), List.of(1, 3), "the high range");
        Reader<byte[]> reader = stage.reader(MessageId.earliest).keyHashRange(Range.of(32_768, 65_535)).create();
        expectSequence(readAvailable(reader), List.of(1, 3), "what the reader got");
    }

    @Scenario("on a non-persistent topic, a lower priority gets nothing while a higher one has room")
    public static void priorities(Stage stage) throws Exception {
        stage.useTopic("non-persistent://public/default/" + stage.topic());
        stage.publish(List.of(0), UNBATCHED);
        Consumer<byte[]> first = stage.consumer(SubscriptionType.Shared).subscribe();
        stage.consumer(SubscriptionType.Shared).priorityLevel(1).subscribe();
        stage.publish(range(1, 20), UNBATCHED);
        expectSequence(stage.restOf(first), range(1, 20), "what the higher priority got");
    }

    @Scenario("a quota holds a send until the backlog has expired")
    public static void quotaAndTimeToLive(Stage stage) throws Exception {
        OwnNamespace namespace = new OwnNamespace(stage);
        namespace.set("backlogQuota", "{\"limitSize\":1000,\"policy\":\"producer_request_hold\"}");
        stage.consumer(SubscriptionType.Exclusive).subscribe().close();
        Producer<byte[]> producer = stage.producer(UNBATCHED).sendTimeout(0, SECONDS).create();
        producer.send(new byte[5000]);
        waitUntil(() -> !producer.isConnected(), "the producer to be sent away");
        CompletableFuture<MessageId> held = producer.sendAsync(payloadOf(1));
        expectEqual(namespace.backlog(), 1, "the backlog");
        namespace.set("messageTTL", "1");
        held.get(PATIENCE_SECONDS, SECONDS);
        waitUntil(() -> namespace.backlog() == 0, "the held message to expire too");
    }

    @Scenario("publish and dispatch rates each slow their side")
    public static void rates(Stage stage) throws Exception {
        OwnNamespace namespace = new OwnNamespace(stage);
        namespace.set("publishRate", "{\"publishThrottlingRateInMsg\":10,\"publishThrottlingRateInByte\":-1}");
        namespace.set("dispatchRate",
                "{\"dispatchThrottlingRateInMsg\":10,\"dispatchThrottlingRateInByte\":-1,\"ratePeriodInSecond\":1}");
        stage.consumer(SubscriptionType.Exclusive).subscribe().close();
        long start = System.currentTimeMillis();
        stage.publish(range(0, 30), UNBATCHED);
        long published = System.currentTimeMillis();
        receive(stage.consumer(SubscriptionType.Exclusive).subscribe(), 30);
        expect(published - start >= LEAST_MS_FOR_THIRTY, "the producer was not slowed");
        expect(System.currentTimeMillis() - published >= LEAST_MS_FOR_THIRTY, "the consumer was not slowed");
    }

    @Scenario("a chunked message whose first chunks were skipped blocks nothing behind it")
    public static void orphanedChunks(Stage stage) throws Exception {
        OwnNamespace namespace = new OwnNamespace(stage);
        namespace.set("maxUnackedMessagesPerConsumer", "1");
        stage.consumer(SubscriptionType.Shared).subscribe().close();
        stage.producer(UNBATCHED).enableChunking(true).chunkMaxMessageSize(1000).create().send(new byte[5000]);
        stage.publish(List.of(1), UNBATCHED);
        namespace.onTopic("POST", "subscription/main/skip/2", "");
        Consumer<byte[]> consumer = stage.consumer(SubscriptionType.Shared).subscribe();
        Message<byte[]> behind = receiveOne(consumer);
        expectEqual(numberOf(behind), 1, "the first message");
        consumer.acknowledge(behind);
        waitUntil(() -> namespace.backlog() == 0, "the backlog to be empty");
    }

    private static ConsumerBuilder<byte[]> sticky(Stage stage, int start, int end) {
        KeySharedPolicy policy = KeySharedPolicy.stickyHashRange().ranges(Range.of(start, end));
        return stage.consumer(SubscriptionType.Key_Shared).keySharedPolicy(policy);
    }
}
