package scenarios;

import static common.Checks.expectEqual;
import static common.Checks.waitUntil;
import static harness.Numbered.numberOf;
import static harness.Numbered.numbersOf;
import static harness.Numbered.payloadOf;
import static harness.Numbered.receive;
import static harness.Numbered.receiveOne;
import static harness.Stage.UNBATCHED;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.SECONDS;

import common.Scenario;
import harness.Stage;
import java.util.Set;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerBuilder;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.client.impl.MultiTopicsConsumerImpl;

/** Pattern subscriptions. Unless a scenario says so, the client never polls, so only its watcher finds topics. */
public final class Patterns {
    private Patterns() {}

    @Scenario("a pattern consumer is told of new topics, across a kill")
    public static void newTopics(Stage stage) throws Exception {
        stage.server().createPartitionedTopic(stage.topic() + "-in-split", 2);
        send(stage, "-out", 0);
        send(stage, "-in-first", 1);
        send(stage, "-in-split-partition-1", 2);
        Consumer<byte[]> consumer = consumer(stage, "-in-.*").subscribe();
        expectEqual(Set.copyOf(numbersOf(receive(consumer, 2))), Set.of(1, 2), "what was there before");

        send(stage, "-out-too", 3);
        send(stage, "-in-second", 4);
        expectEqual(numberOf(receiveOne(consumer)), 4, "what a new topic held");

        stage.server().kill();
        stage.server().restart();
        send(stage, "-in-third", 5);
        // The earlier ones come again too, since none was acknowledged.
        waitUntil(() -> numberOf(receiveOne(consumer)) == 5, "the third topic");
        expectEqual(topicCount(consumer), 5, "the topics and partitions subscribed to");
        consumer.close();
    }

    @Scenario("a pattern that the broker cannot match is matched by the client")
    public static void lookahead(Stage stage) throws Exception {
        send(stage, "-out", 0);
        send(stage, "-in", 1);
        Consumer<byte[]> consumer = consumer(stage, "-(?!out).*").patternAutoDiscoveryPeriod(1, SECONDS).subscribe();
        expectEqual(numberOf(receiveOne(consumer)), 1, "what was there before");
        send(stage, "-later", 2);
        expectEqual(numberOf(receiveOne(consumer)), 2, "what a new topic held");
        expectEqual(topicCount(consumer), 2, "the topics subscribed to");
    }

    private static ConsumerBuilder<byte[]> consumer(Stage stage, String suffixPattern) {
        return stage.client().newConsumer()
                .topicsPattern("persistent://public/default/" + stage.topic() + suffixPattern)
                .subscriptionName("main")
                .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest)
                .autoUpdatePartitions(false)
                .patternAutoDiscoveryPeriod(1, HOURS);
    }

    private static void send(Stage stage, String suffix, int number) throws Exception {
        try (Producer<byte[]> producer = stage.producer(UNBATCHED).topic(stage.topic() + suffix).create()) {
            producer.send(payloadOf(number));
        }
    }

    private static int topicCount(Consumer<byte[]> consumer) {
        return ((MultiTopicsConsumerImpl<byte[]>) consumer).getPartitions().size();
    }
}
