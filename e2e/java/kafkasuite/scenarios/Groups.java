package kafkasuite.scenarios;

import static common.Checks.expectEqual;
import static common.Checks.expectFailure;
import static common.Checks.expectSequence;
import static common.Checks.waitUntil;
import static kafkasuite.harness.Records.numbers;
import static kafkasuite.harness.Records.take;
import static kafkasuite.harness.Records.valuesOf;

import common.Checks.Action;
import common.Scenario;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import kafkasuite.harness.Member;
import kafkasuite.harness.Records;
import kafkasuite.harness.Stage;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.GroupNotEmptyException;
import org.apache.kafka.common.errors.GroupSubscribedToTopicException;
import org.apache.kafka.common.errors.UnknownMemberIdException;

/** Consumer groups, under the classic protocol and that of KIP-848. */
public final class Groups {
    private static final Map<String, Object> EAGER = classic(RangeAssignor.class);
    private static final Map<String, Object> COOPERATIVE = classic(CooperativeStickyAssignor.class);
    private static final Map<String, Object> KIP_848 = Map.of("group.protocol", "consumer");

    private Groups() {}

    @Scenario("eager members share and hand over")
    public static void eager(Stage stage) throws Exception {
        shareAndHandOver(stage, EAGER, 4);
    }

    @Scenario("cooperative members give up only what moves")
    public static void cooperative(Stage stage) throws Exception {
        shareAndHandOver(stage, COOPERATIVE, 2);
    }

    @Scenario("KIP-848 members give up only what moves")
    public static void brokerAssigned(Stage stage) throws Exception {
        shareAndHandOver(stage, KIP_848, 2);
    }

    @Scenario("a classic static member comes back with no rebalance")
    public static void classicStatic(Stage stage) throws Exception {
        comeBack(stage, EAGER);
    }

    @Scenario("a KIP-848 static member comes back with no rebalance")
    public static void brokerAssignedStatic(Stage stage) throws Exception {
        comeBack(stage, KIP_848);
    }

    @Scenario("a static member that stays away loses its partitions when its session ends")
    public static void expiry(Stage stage) throws Exception {
        stage.createTopic(2);
        Member stayer = new Member(stage, EAGER);
        Member leaver = new Member(stage, with(with(EAGER, "group.instance.id", "a"), "session.timeout.ms", 6000));
        Member.awaitShares(1, stayer, leaver);
        leaver.close();
        Member.awaitShares(2, stayer);
    }

    @Scenario("a KIP-848 pattern takes in a topic that is made later, and the partitions that it gains")
    public static void pattern(Stage stage) throws Exception {
        KafkaConsumer<String, String> consumer = stage.consumer(with(KIP_848, "group.id", stage.group()));
        consumer.subscribe(new SubscriptionPattern(stage.topic().replace("-", "[-_]")));
        waitUntil(() -> {
            consumer.poll(Records.POLL);
            return consumer.groupMetadata().generationId() > 0;
        }, "the member to join");
        stage.createTopic(1);
        stage.admin().createPartitions(Map.of(stage.topic(), NewPartitions.increaseTo(2))).all().get();
        stage.publish(numbers(0, 2), 2);
        expectEqual(new HashSet<>(valuesOf(take(consumer, 2))), Set.of("0", "1"), "the records");
    }

    @Scenario("a classic member and its offsets outlast a crash")
    public static void classicCrash(Stage stage) throws Exception {
        outlastCrash(stage, EAGER);
    }

    @Scenario("a KIP-848 member and its offsets outlast a crash")
    public static void brokerAssignedCrash(Stage stage) throws Exception {
        outlastCrash(stage, KIP_848);
    }

    @Scenario("a classic group is listed, described, reset and deleted")
    public static void classicAdmin(Stage stage) throws Exception {
        administer(stage, EAGER, GroupType.CLASSIC);
    }

    @Scenario("a KIP-848 group is listed, described, reset and deleted")
    public static void brokerAssignedAdmin(Stage stage) throws Exception {
        administer(stage, KIP_848, GroupType.CONSUMER);
    }

    private static void shareAndHandOver(Stage stage, Map<String, Object> settings, int revoked) throws Exception {
        stage.createTopic(4);
        stage.publish(numbers(0, 40), 4);
        Member first = new Member(stage, settings);
        Member.pollUntil(List.of(first), () -> first.values().size() >= 40, "the first records");

        Member second = new Member(stage, settings);
        Member.awaitShares(2, first, second);
        expectEqual(first.revoked(), revoked, "the partitions taken from the first member");
        stage.publish(numbers(40, 80), 4);
        Member.pollUntil(
                List.of(first, second),
                () -> first.values().size() >= 60 && second.values().size() >= 20,
                "each member's half");

        first.close();
        stage.publish(numbers(80, 120), 4);
        Member.pollUntil(List.of(second), () -> second.values().size() >= 60, "the last records");
        List<String> all = Stream.concat(first.values().stream(), second.values().stream())
                .sorted(Comparator.comparing(Integer::valueOf))
                .toList();
        expectSequence(all, numbers(0, 120), "the records of both");
        expectEqual(stage.committed(), Map.of(0, 30L, 1, 30L, 2, 30L, 3, 30L), "the committed offsets");
    }

    private static void comeBack(Stage stage, Map<String, Object> settings) throws Exception {
        stage.createTopic(2);
        Member stayer = new Member(stage, with(settings, "group.instance.id", "a"));
        Member leaver = new Member(stage, with(settings, "group.instance.id", "b"));
        Member.awaitShares(1, stayer, leaver);
        Set<TopicPartition> partitions = leaver.partitions();
        int revoked = stayer.revoked();
        leaver.close();

        Member returner = new Member(stage, with(settings, "group.instance.id", "b"));
        Member.awaitShares(1, stayer, returner);
        expectEqual(returner.partitions(), partitions, "the partitions of the member that came back");
        expectEqual(stayer.revoked(), revoked, "the partitions taken from the member that stayed");
    }

    private static void outlastCrash(Stage stage, Map<String, Object> settings) throws Exception {
        stage.useOwnServer();
        stage.createTopic(1);
        stage.publish(numbers(0, 10), 1);
        Member member = new Member(stage, settings);
        Member.pollUntil(List.of(member), () -> member.values().size() >= 10, "the first records");
        stage.crash();
        expectEqual(stage.committed(), Map.of(0, 10L), "the offsets after the crash");

        stage.publish(numbers(10, 20), 1);
        Member.pollUntil(List.of(member), () -> member.values().size() >= 20, "the later records");
        expectSequence(member.values(), numbers(0, 20), "the records");
        expectEqual(stage.committed(), Map.of(0, 20L), "the offsets at the end");
    }

    private static void administer(Stage stage, Map<String, Object> settings, GroupType type) throws Exception {
        stage.createTopic(2);
        stage.publish(numbers(0, 10), 2);
        Member member = new Member(stage, with(settings, "client.id", "the-member"));
        Member.pollUntil(List.of(member), () -> member.values().size() >= 10, "the records");
        Admin admin = stage.admin();
        List<String> ids = List.of(stage.group());
        waitUntil(() -> listed(stage).flatMap(GroupListing::groupState).equals(Optional.of(GroupState.STABLE)), "calm");
        expectEqual(listed(stage).flatMap(GroupListing::type), Optional.of(type), "the listed type");
        ConsumerGroupDescription description = admin.describeConsumerGroups(ids).all().get().get(stage.group());
        MemberDescription described = description.members().iterator().next();
        expectEqual(described.clientId(), "the-member", "the member's client");
        expectEqual(described.assignment().topicPartitions(), member.partitions(), "the member's partitions");

        var rewound = Map.of(stage.partition(0), new OffsetAndMetadata(2, "a note"));
        Action rewind = () -> admin.alterConsumerGroupOffsets(stage.group(), rewound).all().get();
        Action forget = () -> admin.deleteConsumerGroupOffsets(stage.group(), Set.of(stage.partition(1))).all().get();
        Action delete = () -> admin.deleteConsumerGroups(ids).all().get();
        expectFailure(UnknownMemberIdException.class, rewind);
        expectFailure(GroupSubscribedToTopicException.class, forget);
        expectFailure(GroupNotEmptyException.class, delete);

        member.close();
        rewind.run();
        forget.run();
        var committed = admin.listConsumerGroupOffsets(stage.group()).partitionsToOffsetAndMetadata().get();
        expectEqual(committed, rewound, "the offsets");
        delete.run();
        expectEqual(listed(stage), Optional.empty(), "the listing of a deleted group");
        expectFailure(GroupIdNotFoundException.class, () -> admin.describeConsumerGroups(ids).all().get());
    }

    private static Optional<GroupListing> listed(Stage stage) throws Exception {
        Collection<GroupListing> groups = stage.admin().listGroups().all().get();
        return groups.stream().filter(group -> group.groupId().equals(stage.group())).findAny();
    }

    private static Map<String, Object> classic(Class<?> assignor) {
        return Map.of("partition.assignment.strategy", assignor.getName(), "heartbeat.interval.ms", 200);
    }

    private static Map<String, Object> with(Map<String, Object> settings, String name, Object value) {
        Map<String, Object> all = new HashMap<>(settings);
        all.put(name, value);
        return all;
    }
}
