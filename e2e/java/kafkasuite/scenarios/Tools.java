package kafkasuite.scenarios;

import static common.Checks.expect;
import static common.Checks.expectEqual;
import static common.Checks.expectPrinted;
import static common.Checks.waitUntil;
import static kafkasuite.harness.Records.numbers;

import common.Scenario;
import java.util.List;
import java.util.Map;
import kafkasuite.harness.Member;
import kafkasuite.harness.Stage;
import kafkasuite.harness.Tool;

/** Kafka's command-line tools, by the classes that its scripts run. */
public final class Tools {
    private static final String TOPICS = "TopicCommand";
    private static final String CONFIGS = "ConfigCommand";
    private static final String GROUPS = "consumer.group.ConsumerGroupCommand";
    private static final String CONSUMER = "consumer.ConsoleConsumer";

    private Tools() {}

    @Scenario("kafka-topics")
    public static void topics(Stage stage) throws Exception {
        String topic = " --topic " + stage.topic();
        Tool.run(stage, TOPICS, "--create --partitions 2 --replication-factor 1 --config retention.ms=99000" + topic);
        expectPrinted(Tool.attempt(stage, TOPICS, "--create" + topic), "already exists");
        expectPrinted(Tool.run(stage, TOPICS, "--list"), "^" + stage.topic() + "$");
        Tool.run(stage, TOPICS, "--alter --partitions 3" + topic);
        String description = Tool.run(stage, TOPICS, "--describe" + topic);
        expectPrinted(description, "PartitionCount: 3.*retention.ms=99000");
        expectPrinted(description, "Partition: 2\\s+Leader: \\d+");
        expectEqual(Tool.run(stage, TOPICS, "--describe --under-replicated-partitions" + topic), "", "the unwell");
        Tool.run(stage, TOPICS, "--delete" + topic);
        waitUntil(() -> Tool.run(stage, TOPICS, "--list" + topic).isBlank(), "the topic to go");
    }

    @Scenario("kafka-configs")
    public static void configs(Stage stage) throws Exception {
        stage.createTopic(1);
        String topic = " --entity-type topics --entity-name " + stage.topic();
        Tool.run(stage, CONFIGS, "--alter --add-config retention.bytes=5000000,segment.ms=60000" + topic);
        Tool.run(stage, CONFIGS, "--alter --delete-config segment.ms" + topic);
        String own = Tool.run(stage, CONFIGS, "--describe" + topic);
        expectPrinted(own, "retention.bytes=5000000 ");
        expect(!own.contains("segment.ms"), "segment.ms is still set:\n" + own);
        expectPrinted(Tool.run(stage, CONFIGS, "--describe --all" + topic), "cleanup.policy=delete ");
        expectPrinted(Tool.run(stage, CONFIGS, "--describe --all --entity-type brokers"), "num.partitions=1 ");
    }

    @Scenario("kafka-console-producer and kafka-console-consumer")
    public static void console(Stage stage) throws Exception {
        String topic = "--topic " + stage.topic();
        String lines = "colour:red\tk1\tone\ncolour:blue\tk2\ttwo\n";
        String parsing = " --reader-property parse.key=true --reader-property parse.headers=true";
        Tool.run(stage, "ConsoleProducer", topic + parsing + " --compression-codec zstd", lines);
        String printing = " --formatter-property print.key=true --formatter-property print.headers=true";
        String reading = topic + printing + " --from-beginning --max-messages 2";
        expectEqual(Tool.run(stage, CONSUMER, reading), lines, "what a classic member printed");
        String kip848 = " --command-property group.protocol=consumer";
        expectEqual(Tool.run(stage, CONSUMER, reading + kip848), lines, "what a KIP-848 member printed");
        expectEqual(Tool.run(stage, CONSUMER, topic + " --partition 0 --offset 1 --max-messages 1"), "two\n", "one");
    }

    @Scenario("kafka-consumer-groups and kafka-groups")
    public static void groups(Stage stage) throws Exception {
        stage.publish(numbers(0, 10), 1);
        String group = " --group " + stage.group();
        String topic = " --topic " + stage.topic();
        Member member = new Member(stage, Map.of("client.id", "the-member"));
        Member.pollUntil(List.of(member), () -> member.values().size() >= 10, "the records");
        stage.publish(numbers(10, 13), 1);
        expectPrinted(Tool.run(stage, GROUPS, "--list --state stable"), "^" + stage.group() + " +Stable");
        expectPrinted(Tool.run(stage, "GroupsCommand", "--list"), "^" + stage.group() + " +Classic +consumer");
        expectPrinted(Tool.run(stage, GROUPS, "--describe" + group), stage.topic() + " +0 +10 +13 +3 +the-member");
        expectPrinted(Tool.run(stage, GROUPS, "--describe --members --verbose" + group), stage.topic() + ":0");
        expectPrinted(Tool.run(stage, GROUPS, "--describe --state" + group), "range +Stable +1");
        member.close();

        String reset = "--reset-offsets --execute" + group + topic;
        Tool.run(stage, GROUPS, reset + " --shift-by -4");
        expectEqual(stage.committed(), Map.of(0, 6L), "the offsets after a shift");
        Tool.run(stage, GROUPS, reset + " --to-latest");
        expectEqual(stage.committed(), Map.of(0, 13L), "the offsets at the end");
        Tool.run(stage, GROUPS, reset + " --by-duration PT1H");
        expectEqual(stage.committed(), Map.of(0, 0L), "the offsets of an hour ago");
        expectPrinted(Tool.run(stage, GROUPS, "--delete" + group), "was successful");
        expectEqual(stage.committed(), Map.of(), "the offsets of a deleted group");
    }

    @Scenario("kafka-producer-perf-test, kafka-consumer-perf-test and kafka-get-offsets")
    public static void performance(Stage stage) throws Exception {
        stage.createTopic(2);
        String load = "--topic " + stage.topic() + " --num-records 20000";
        String sent = Tool.run(stage, "ProducerPerformance", load + " --record-size 100 --throughput -1");
        expectPrinted(sent, "^20000 records sent");
        expectPrinted(Tool.run(stage, "ConsumerPerformance", load + " --timeout 60000"), ", 20000, ");
        String ends = Tool.run(stage, "GetOffsetShell", "--topic " + stage.topic());
        int total = ends.lines().mapToInt(line -> Integer.parseInt(line.split(":")[2])).sum();
        expectEqual(total, 20_000, "the sum of the end offsets");
    }
}
