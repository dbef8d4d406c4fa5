package kafkasuite.scenarios;

import static common.Checks.expect;
import static common.Checks.expectEqual;
import static common.Checks.expectFailure;
import static common.Checks.expectRefusal;
import static common.Checks.waitUntil;
import static kafkasuite.harness.Records.numbers;

import common.Scenario;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import kafkasuite.harness.Stage;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeClusterResult;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicCollection;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidPartitionsException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Topics, their settings and the cluster, through the admin client. */
public final class Administering {
    private Administering() {}

    @Scenario("a topic is created, grown, deleted and made anew")
    public static void topics(Stage stage) throws Exception {
        Admin admin = stage.admin();
        stage.createTopic(2);
        expectFailure(TopicExistsException.class, () -> stage.createTopic(2));
        admin.createPartitions(Map.of(stage.topic(), NewPartitions.increaseTo(3))).all().get();
        waitUntil(() -> described(stage).partitions().size() == 3, "the third partition");
        var shrunk = Map.of(stage.topic(), NewPartitions.increaseTo(2));
        expectFailure(InvalidPartitionsException.class, () -> admin.createPartitions(shrunk).all().get());
        stage.publish(numbers(0, 3), 3);

        Uuid id = described(stage).topicId();
        TopicCollection.TopicIdCollection byId = TopicCollection.ofTopicIds(List.of(id));
        expectEqual(admin.describeTopics(byId).allTopicIds().get().get(id).name(), stage.topic(), "the id's topic");
        admin.deleteTopics(byId).all().get();
        waitUntil(() -> !admin.listTopics().names().get().contains(stage.topic()), "the topic to go");
        expectFailure(UnknownTopicOrPartitionException.class, () -> described(stage));

        stage.createTopic(1);
        expect(!described(stage).topicId().equals(id), "the new topic has the old one's id");
        expectEqual(stage.publish(numbers(0, 1), 1), List.of(0L), "the new topic's first offset");
    }

    @Scenario("settings are given, described, changed and removed, and an unknown one is refused by name")
    public static void configs(Stage stage) throws Exception {
        // Kafka Streams sends these for a changelog topic.
        Map<String, String> given = Map.of(
                "cleanup.policy", "compact,delete",
                "retention.ms", "86400000",
                "segment.bytes", "52428800",
                "message.timestamp.type", "CreateTime");
        NewTopic topic = new NewTopic(stage.topic(), Optional.of(1), Optional.empty()).configs(given);
        stage.admin().createTopics(List.of(topic)).all().get();
        waitUntil(() -> stage.admin().listTopics().names().get().contains(stage.topic()), "the topic");
        expectEqual(ownSettings(stage), given, "the topic's own settings");

        alter(stage, AlterConfigOp.OpType.SET, "retention.ms", "1234567");
        alter(stage, AlterConfigOp.OpType.SUBTRACT, "cleanup.policy", "compact");
        alter(stage, AlterConfigOp.OpType.DELETE, "segment.bytes", null);
        Map<String, String> altered =
                Map.of("cleanup.policy", "delete", "retention.ms", "1234567", "message.timestamp.type", "CreateTime");
        waitUntil(() -> ownSettings(stage).equals(altered), "the settings to be " + altered);
        expectRefusal(() -> alter(stage, AlterConfigOp.OpType.SET, "retention.mss", "1"), "retention.mss");
        expectFailure(
                InvalidConfigurationException.class, () -> alter(stage, AlterConfigOp.OpType.SET, "retention.ms", "x"));
    }

    @Scenario("the cluster and its broker are described")
    public static void cluster(Stage stage) throws Exception {
        DescribeClusterResult cluster = stage.admin().describeCluster();
        Node broker = cluster.controller().get();
        expectEqual(List.copyOf(cluster.nodes().get()), List.of(broker), "the brokers");
        expectEqual(broker.host() + ":" + broker.port(), stage.address(), "the broker's address");
        expect(!cluster.clusterId().get().isEmpty(), "the cluster has no id");

        ConfigResource resource = new ConfigResource(ConfigResource.Type.BROKER, broker.idString());
        Config settings = stage.admin().describeConfigs(List.of(resource)).all().get().get(resource);
        expectEqual(settings.get("auto.create.topics.enable").value(), "true", "auto.create.topics.enable");
    }

    private static TopicDescription described(Stage stage) throws Exception {
        return stage.admin().describeTopics(List.of(stage.topic())).allTopicNames().get().get(stage.topic());
    }

    private static Map<String, String> ownSettings(Stage stage) throws Exception {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, stage.topic());
        return stage.admin().describeConfigs(List.of(resource)).all().get().get(resource).entries().stream()
                .filter(entry -> entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG)
                .collect(Collectors.toMap(ConfigEntry::name, ConfigEntry::value));
    }

    private static void alter(Stage stage, AlterConfigOp.OpType operation, String name, String value) throws Exception {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, stage.topic());
        AlterConfigOp change = new AlterConfigOp(new ConfigEntry(name, value), operation);
        stage.admin().incrementalAlterConfigs(Map.of(resource, List.of(change))).all().get();
    }
}
