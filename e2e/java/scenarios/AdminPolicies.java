package scenarios;

import static common.Checks.expectEqual;
import static common.Checks.waitUntil;
import static harness.Admins.expectStatus;
import static harness.Admins.newNamespace;
import static harness.Numbered.payloadOf;
import static org.apache.pulsar.common.policies.data.BacklogQuota.BacklogQuotaType.destination_storage;
import static org.apache.pulsar.common.policies.data.BacklogQuota.BacklogQuotaType.message_age;
import static org.apache.pulsar.common.policies.data.SchemaCompatibilityStrategy.BACKWARD_TRANSITIVE;
import static org.apache.pulsar.common.policies.data.SchemaCompatibilityStrategy.FORWARD;

import common.Scenario;
import harness.Stage;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.pulsar.client.admin.Namespaces;
import org.apache.pulsar.client.admin.PulsarAdmin;
import org.apache.pulsar.client.admin.TopicPolicies;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.common.policies.data.AutoTopicCreationOverride;
import org.apache.pulsar.common.policies.data.BacklogQuota;
import org.apache.pulsar.common.policies.data.DispatchRate;
import org.apache.pulsar.common.policies.data.PersistencePolicies;
import org.apache.pulsar.common.policies.data.PublishRate;
import org.apache.pulsar.common.policies.data.RetentionPolicies;

/** Policies of namespaces and topics, through the admin client. */
public final class AdminPolicies {
    private static final RetentionPolicies RETENTION = new RetentionPolicies(90, 512);
    private static final PublishRate PUBLISH = new PublishRate(1000, 5_000_000);
    private static final DispatchRate DISPATCH = rate(2000, 2);
    private static final DispatchRate PER_SUBSCRIPTION = rate(3000, 1);
    private static final PersistencePolicies PERSISTENCE = new PersistencePolicies(1, 1, 1, -1);
    private static final BacklogQuota BY_SIZE = BacklogQuota.builder().limitSize(1 << 20).limitTime(-1)
            .retentionPolicy(BacklogQuota.RetentionPolicy.producer_exception).build();
    private static final BacklogQuota BY_AGE = BacklogQuota.builder().limitSize(-1).limitTime(600)
            .retentionPolicy(BacklogQuota.RetentionPolicy.consumer_backlog_eviction).build();
    private static final AutoTopicCreationOverride CREATION = AutoTopicCreationOverride.builder()
            .allowAutoTopicCreation(true).topicType("partitioned").defaultNumPartitions(3).build();
    private static final List<Object> ALL = List.of(RETENTION, 120, true, PUBLISH, DISPATCH, PER_SUBSCRIPTION, 10, 20,
            PERSISTENCE, Map.of(destination_storage, BY_SIZE, message_age, BY_AGE));
    private static final List<Object> NONE = Arrays.asList(null, null, null, null, null, null, null, null, null,
            Map.of());

    private AdminPolicies() {}

    @Scenario("a namespace's policies outlive a kill, take effect, can be copied to a new one, and are removed")
    public static void ofNamespaces(Stage stage) throws Exception {
        PulsarAdmin admin = stage.newAdmin();
        Namespaces namespaces = admin.namespaces();
        String name = newNamespace(stage, admin);
        expectEqual(policiesOf(namespaces, name), NONE, "a new namespace's policies");
        namespaces.setRetention(name, RETENTION);
        namespaces.setNamespaceMessageTTL(name, 120);
        namespaces.setDeduplicationStatus(name, true);
        namespaces.setPublishRate(name, PUBLISH);
        namespaces.setDispatchRate(name, DISPATCH);
        namespaces.setSubscriptionDispatchRate(name, PER_SUBSCRIPTION);
        namespaces.setMaxUnackedMessagesPerConsumer(name, 10);
        namespaces.setMaxUnackedMessagesPerSubscription(name, 20);
        namespaces.setPersistence(name, PERSISTENCE);
        namespaces.setBacklogQuota(name, BY_SIZE);
        namespaces.setBacklogQuota(name, BY_AGE, message_age);
        namespaces.setAutoTopicCreation(name, CREATION);
        namespaces.setSchemaCompatibilityStrategy(name, BACKWARD_TRANSITIVE);
        namespaces.setIsAllowAutoUpdateSchema(name, false);
        namespaces.setSchemaValidationEnforced(name, true);
        expectStatus(412, () -> namespaces.setNamespaceMessageTTL(name, -1), "a negative TTL");
        expectStatus(412, () -> namespaces.setRetention(name, new RetentionPolicies(0, 5)), "half a retention");
        stage.crash();

        namespaces.createNamespace(name + "-copy", namespaces.getPolicies(name));
        for (String each : List.of(name, name + "-copy")) {
            expectEqual(policiesOf(namespaces, each), ALL, "the policies of " + each);
            expectEqual(List.of(namespaces.getAutoTopicCreation(each), namespaces.getSchemaCompatibilityStrategy(each),
                    namespaces.getIsAllowAutoUpdateSchema(each), namespaces.getSchemaValidationEnforced(each)),
                    List.of(CREATION, BACKWARD_TRANSITIVE, false, true), "the other policies of " + each);
        }
        takeEffect(stage, admin, name);

        namespaces.removeRetention(name);
        namespaces.removeNamespaceMessageTTL(name);
        namespaces.removeDeduplicationStatus(name);
        namespaces.removePublishRate(name);
        namespaces.removeDispatchRate(name);
        namespaces.removeSubscriptionDispatchRate(name);
        namespaces.removeMaxUnackedMessagesPerConsumer(name);
        namespaces.removeMaxUnackedMessagesPerSubscription(name);
        namespaces.removePersistence(name);
        namespaces.removeBacklogQuota(name);
        namespaces.removeBacklogQuota(name, message_age);
        namespaces.removeAutoTopicCreation(name);
        expectEqual(policiesOf(namespaces, name), NONE, "the policies that are left");
        expectEqual(namespaces.getAutoTopicCreation(name), null, "the creation policy that is left");
    }

    @Scenario("a topic's policies outlive a kill, and its namespace's apply once they are removed")
    public static void ofTopics(Stage stage) throws Exception {
        PulsarAdmin admin = stage.newAdmin();
        TopicPolicies policies = admin.topicPolicies();
        String namespace = newNamespace(stage, admin);
        String name = namespace + "/orders";
        admin.namespaces().setNamespaceMessageTTL(namespace, 7);
        admin.namespaces().setSchemaCompatibilityStrategy(namespace, BACKWARD_TRANSITIVE);
        expectStatus(404, () -> policies.setRetention(name, RETENTION), "a topic that is not there");
        admin.topics().createPartitionedTopic(name, 2);
        expectStatus(412, () -> policies.setRetention(name + "-partition-0", RETENTION), "one partition");
        policies.setRetention(name, RETENTION);
        policies.setMessageTTL(name, 120);
        policies.setDeduplicationStatus(name, true);
        policies.setPublishRate(name, PUBLISH);
        policies.setDispatchRate(name, DISPATCH);
        policies.setSubscriptionDispatchRate(name, PER_SUBSCRIPTION);
        policies.setMaxUnackedMessagesOnConsumer(name, 10);
        policies.setMaxUnackedMessagesOnSubscription(name, 20);
        policies.setPersistence(name, PERSISTENCE);
        policies.setBacklogQuota(name, BY_SIZE);
        policies.setBacklogQuota(name, BY_AGE, message_age);
        policies.setSchemaCompatibilityStrategy(name, FORWARD);
        stage.crash();

        expectEqual(policiesOf(policies, name), ALL, "the policies");
        expectEqual(policies.getSchemaCompatibilityStrategy(name, true), FORWARD, "the strategy that applies");
        policies.removeRetention(name);
        policies.removeMessageTTL(name);
        policies.removeDeduplicationStatus(name);
        policies.removePublishRate(name);
        policies.removeDispatchRate(name);
        policies.removeSubscriptionDispatchRate(name);
        policies.removeMaxUnackedMessagesOnConsumer(name);
        policies.removeMaxUnackedMessagesOnSubscription(name);
        policies.removePersistence(name);
        policies.removeBacklogQuota(name);
        policies.removeBacklogQuota(name, message_age);
        policies.removeSchemaCompatibilityStrategy(name);
        // Pulsar applies a topic's policies some time after it answers.
        waitUntil(() -> Objects.isNull(policies.getSchemaCompatibilityStrategy(name, false)), "the last removal");
        expectEqual(policiesOf(policies, name), NONE, "the policies that are left");
        expectEqual(policies.getMessageTTL(name, true), 7, "the TTL that applies");
        expectEqual(policies.getSchemaCompatibilityStrategy(name, true), BACKWARD_TRANSITIVE, "the inherited strategy");
    }

    /** A topic is made with partitions and stores a repeat once. The namespace's subscriptions then go together. */
    private static void takeEffect(Stage stage, PulsarAdmin admin, String namespace) throws Exception {
        String topic = namespace + "/made";
        stage.client().newProducer().topic(topic).create().close();
        expectEqual(admin.topics().getPartitionedTopicMetadata(topic).partitions, 3, "the partitions");
        admin.topics().createSubscription(topic, "main", MessageId.earliest);
        String partition = topic + "-partition-0";
        try (var producer = stage.client().newProducer().topic(partition).enableBatching(false).create()) {
            producer.newMessage().sequenceId(1).value(payloadOf(1)).send();
            producer.newMessage().sequenceId(1).value(payloadOf(1)).send();
        }
        expectEqual(admin.topics().peekMessages(partition, "main", 5).size(), 1, "the messages stored");
        admin.namespaces().clearNamespaceBacklog(namespace);
        expectEqual(admin.topics().peekMessages(partition, "main", 5).size(), 0, "the backlog, once cleared");
        admin.namespaces().unsubscribeNamespace(namespace, "main");
        expectEqual(admin.topics().getSubscriptions(topic), List.of(), "the subscriptions that are left");
    }

    private static List<Object> policiesOf(Namespaces namespaces, String name) throws Exception {
        return Arrays.asList(namespaces.getRetention(name), namespaces.getNamespaceMessageTTL(name),
                namespaces.getDeduplicationStatus(name), namespaces.getPublishRate(name),
                namespaces.getDispatchRate(name), namespaces.getSubscriptionDispatchRate(name),
                namespaces.getMaxUnackedMessagesPerConsumer(name),
                namespaces.getMaxUnackedMessagesPerSubscription(name), namespaces.getPersistence(name),
                namespaces.getBacklogQuotaMap(name));
    }

    private static List<Object> policiesOf(TopicPolicies policies, String name) throws Exception {
        return Arrays.asList(policies.getRetention(name), policies.getMessageTTL(name),
                policies.getDeduplicationStatus(name), policies.getPublishRate(name), policies.getDispatchRate(name),
                policies.getSubscriptionDispatchRate(name), policies.getMaxUnackedMessagesOnConsumer(name),
                policies.getMaxUnackedMessagesOnSubscription(name), policies.getPersistence(name),
                policies.getBacklogQuotaMap(name));
    }

    private static DispatchRate rate(int messages, int periodSeconds) {
        return DispatchRate.builder().dispatchThrottlingRateInMsg(messages).dispatchThrottlingRateInByte(-1)
                .ratePeriodInSecond(periodSeconds).build();
    }
}
