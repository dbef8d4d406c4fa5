package scenarios;

import static common.Checks.expect;
import static common.Checks.expectEqual;
import static common.Checks.expectRefusal;
import static common.Checks.waitUntil;
import static harness.Admins.expectStatus;
import static harness.Numbered.numberOf;
import static harness.Numbered.numbersOf;
import static harness.Numbered.payloadOf;
import static harness.Numbered.range;
import static harness.Numbered.receive;
import static harness.Stage.UNBATCHED;

import common.Scenario;
import harness.Stage;
import java.util.List;
import java.util.Map;
import org.apache.pulsar.client.admin.Topics;
import org.apache.pulsar.client.api.CompressionType;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.MessageIdAdv;
import org.apache.pulsar.client.api.SubscriptionType;

/** Subscriptions, messages and statistics, through the admin client. */
public final class AdminMessages {
    private static final String ODD_NAME = "a b+c/100% é";

    private AdminMessages() {}

    @Scenario("a subscription is created, skipped, reset, expired and deleted, and stays so through a kill")
    public static void subscriptions(Stage stage) throws Exception {
        Topics topics = stage.newAdmin().topics();
        String topic = stage.topic();
        topics.createSubscription(topic, "holder", MessageId.earliest);
        List<MessageId> ids = stage.publish(range(0, 10), UNBATCHED);
        topics.createSubscription(topic, ODD_NAME, ids.get(2));
        topics.createSubscription(topic, "late", MessageId.latest);
        expectStatus(409, () -> topics.createSubscription(topic, "late", MessageId.latest), "it again");
        expectEqual(backlogOf(topics, topic, "late"), List.of(), "a backlog from the latest");
        topics.skipMessages(topic, ODD_NAME, 3);
        expectEqual(backlogOf(topics, topic, ODD_NAME), range(5, 10), "after a skip");
        topics.resetCursor(topic, ODD_NAME, ids.get(1));
        expectEqual(backlogOf(topics, topic, ODD_NAME), range(1, 10), "after a reset to an id");
        topics.resetCursor(topic, ODD_NAME, ids.get(1), true);
        expectEqual(backlogOf(topics, topic, ODD_NAME), range(2, 10), "after a reset past an id");
        topics.resetCursor(topic, "late", 1);
        topics.expireMessages(topic, ODD_NAME, ids.get(6), false);
        stage.crash();

        expectEqual(backlogOf(topics, topic, "late"), range(0, 10), "after a reset to a time");
        try (var consumer = stage.consumer(SubscriptionType.Exclusive).subscriptionName(ODD_NAME).subscribe()) {
            expectEqual(numbersOf(receive(consumer, 3)), range(7, 10), "what the consumer gets");
            expectStatus(412, () -> topics.deleteSubscription(topic, ODD_NAME), "deleting one in use");
        }
        topics.deleteSubscription(topic, ODD_NAME);
        expectStatus(404, () -> topics.skipAllMessages(topic, ODD_NAME), "a deleted subscription");
        topics.skipAllMessages(topic, "late");
        expectEqual(backlogOf(topics, topic, "late"), List.of(), "after skipping all");
        topics.expireMessagesForAllSubscriptions(topic, 3600);
        expectEqual(backlogOf(topics, topic, "holder"), range(0, 10), "what is under an hour old");
        topics.expireMessages(topic, "holder", 0);
        waitUntil(() -> backlogOf(topics, topic, "holder").isEmpty(), "the backlog to expire");
    }

    @Scenario("messages are found by place, id and time, with their keys and properties, even in compressed batches")
    public static void messages(Stage stage) throws Exception {
        Topics topics = stage.newAdmin().topics();
        String topic = stage.topic();
        topics.createSubscription(topic, "main", MessageId.earliest);
        expectStatus(412, () -> topics.examineMessage(topic, "latest", 1), "examining an empty topic");
        Map<String, String> properties = Map.of("Mixed-Case", "a \"b\"\r\nSet-Cookie: c");
        var first = (MessageIdAdv) stage.producer(UNBATCHED).compressionType(CompressionType.ZSTD).create()
                .newMessage().key("the key").properties(properties).eventTime(1234).value(payloadOf(0)).send();
        var batches = stage.producer(3).compressionType(CompressionType.LZ4).create();
        var ids = Stage.awaitAll(range(1, 7).stream().map(number -> batches.sendAsync(payloadOf(number))).toList());

        Message<byte[]> found = topics.getMessagesById(topic, first.getLedgerId(), first.getEntryId()).get(0);
        expectEqual(List.of(numberOf(found), found.getKey(), found.getProperties(), found.getEventTime()),
                List.of(0, "the key", properties, 1234L), "the first message");
        expectEqual(topics.getMessageIdByTimestamp(topic, found.getPublishTime()), first, "the id for its time");
        expectStatus(404, () -> topics.getMessagesById(topic, first.getLedgerId(), 99), "an id that is not there");
        expectEqual(backlogOf(topics, topic, "main"), range(0, 7), "the backlog");
        expectEqual(topics.peekMessages(topic, "main", 3).get(2).getMessageId(), ids.get(1), "a peeked id");
        expectEqual(numberOf(topics.examineMessage(topic, "earliest", 2)), 1, "the second entry");
        expectEqual(numberOf(topics.examineMessage(topic, "latest", 1)), 4, "the last entry");
        expectEqual(topics.getLastMessageId(topic), ids.get(5), "the last id");
        long all = topics.getBacklogSizeByMessageId(topic, MessageId.earliest);
        long some = topics.getBacklogSizeByMessageId(topic, ids.get(5));
        expect(some < all, "the end of the backlog takes " + some + " bytes of " + all);
        topics.truncate(topic);
        expectEqual(backlogOf(topics, topic, "main"), List.of(), "after truncation");
    }

    @Scenario("statistics count what clients did, and termination outlives a kill")
    public static void statistics(Stage stage) throws Exception {
        Topics topics = stage.newAdmin().topics();
        String topic = "persistent://public/default/" + stage.topic();
        String partition = topic + "-partition-1";
        topics.createPartitionedTopic(topic, 2);
        var consumer = stage.consumer(SubscriptionType.Shared).consumerName("taker").subscribe();
        var producer = stage.client().newProducer().topic(partition).producerName("giver").enableBatching(false)
                .create();
        var ids = Stage.awaitAll(range(0, 5).stream().map(number -> producer.sendAsync(payloadOf(number))).toList());
        consumer.acknowledge(receive(consumer, 5).get(0));
        waitUntil(() -> topics.getStats(partition).getSubscriptions().get("main").getMsgBacklog() == 4, "the ack");

        var stats = topics.getPartitionedStats(topic, true);
        var main = stats.getPartitions().get(partition).getSubscriptions().get("main");
        expectEqual(List.of(stats.getMetadata().partitions, stats.getMsgInCounter(), stats.getMsgOutCounter()),
                List.of(2, 5L, 5L), "the topic's figures");
        expectEqual(stats.getPublishers().get(0).getProducerName(), "giver", "the producer");
        expectEqual(List.of(main.getType(), main.isDurable(), main.getUnackedMessages()), List.of("Shared", true, 4L),
                "the subscription");
        expectEqual(main.getConsumers().get(0).getConsumerName(), "taker", "the consumer");
        var internals = topics.getPartitionedInternalStats(topic).partitions.get(partition);
        expectEqual(internals.lastConfirmedEntry, placeOf(ids.get(4)), "the last entry");
        expectEqual(topics.getInternalStats(partition).cursors.get("main").markDeletePosition, placeOf(ids.get(0)),
                "the mark");
        expectStatus(404, () -> topics.getStats(topic), "plain statistics of a partitioned topic");
        expectStatus(405, () -> topics.peekMessages(topic, "main", 1), "peeking at a partitioned topic");
        expectStatus(405, () -> topics.terminateTopic(topic), "terminating it as a plain one");

        expectEqual(placeOf(topics.terminateTopic(partition)), placeOf(ids.get(4)), "the partition's final id");
        expectEqual(placeOf(topics.terminatePartitionedTopic(topic).get(1)), placeOf(ids.get(4)), "the same again");
        stage.crash();
        expectRefusal(() -> stage.client().newProducer().topic(topic + "-partition-0").create(), "terminated");
    }

    private static List<Integer> backlogOf(Topics topics, String topic, String subscription) throws Exception {
        return numbersOf(topics.peekMessages(topic, subscription, 100));
    }

    private static String placeOf(MessageId id) {
        return ((MessageIdAdv) id).getLedgerId() + ":" + ((MessageIdAdv) id).getEntryId();
    }
}
