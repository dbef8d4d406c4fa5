package kafkasuite.scenarios;

import static common.Checks.expectEqual;
import static common.Checks.expectFailure;
import static common.Checks.waitUntil;

import common.Scenario;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import kafkasuite.harness.Records;
import kafkasuite.harness.Stage;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Materialized;

/** Compacted topics, and Kafka Streams, which keeps its state in them. */
public final class Compacting {
    private Compacting() {}

    @Scenario("a closed segment is compacted to its latest values, and the open one is left alone")
    public static void prices(Stage stage) throws Exception {
        var topic = new NewTopic(stage.topic(), 1, (short) 1).configs(Map.of("cleanup.policy", "compact"));
        stage.admin().createTopics(List.of(topic)).all().get();
        var producer = stage.producer(Map.of("linger.ms", 1000, "compression.type", "lz4"));
        for (String row : List.of("p3:10$", "p5:7$", "p3:11$", "p6:25$", "p6:12$", "p5:14$")) {
            producer.send(new ProducerRecord<>(stage.topic(), row.split(":")[0], row.split(":")[1]));
        }
        producer.flush();
        stage.varve("cluster unload " + stage.topic());
        producer.send(new ProducerRecord<>(stage.topic(), "p5", "17$"));
        producer.flush();

        var expected = List.of("2 p3:11$", "4 p6:12$", "5 p5:14$", "6 p5:17$");
        waitUntil(() -> rowsOf(stage, stage.partition(0)).equals(expected), "the topic to be compacted");
        var keyless = new ProducerRecord<String, String>(stage.topic(), "no key");
        expectFailure(InvalidRecordException.class, () -> producer.send(keyless).get());
    }

    @Scenario("a Streams word count restores its state from a compacted changelog, after it and the server restart")
    public static void wordCount(Stage stage) throws Exception {
        stage.useOwnServer();
        stage.createTopic(1);
        Map<String, Long> counts = new ConcurrentHashMap<>();
        stage.publish(List.of("to be or not to be", "be quick"), 1);
        count(stage, counts, Map.of("to", 2L, "be", 3L, "or", 1L, "not", 1L, "quick", 1L));

        var changelog = new TopicPartition(stage.group() + "-counts-changelog", 0);
        expectEqual(rowsOf(stage, changelog).size(), 8, "the changelog's records");
        stage.crash();
        waitUntil(() -> rowsOf(stage, changelog).size() == counts.size(), "the changelog to be compacted");

        counts.clear();
        stage.publish(List.of("be not slow"), 1);
        count(stage, counts, Map.of("be", 4L, "not", 2L, "slow", 1L));
    }

    /** Each run has an empty state directory. */
    private static void count(Stage stage, Map<String, Long> counts, Map<String, Long> expected) throws Exception {
        StreamsBuilder builder = new StreamsBuilder();
        builder.<String, String>stream(stage.topic())
                .flatMapValues(line -> Arrays.asList(line.split(" ")))
                .groupBy((key, word) -> word)
                .count(Materialized.as("counts"))
                .toStream()
                .foreach(counts::put);
        Properties settings = new Properties();
        settings.putAll(stage.withCommon(Map.of(
                "application.id", stage.group(),
                "state.dir", System.getProperty("java.io.tmpdir") + "/streams-" + UUID.randomUUID(),
                "default.key.serde", Serdes.StringSerde.class,
                "default.value.serde", Serdes.StringSerde.class,
                "statestore.cache.max.bytes", 0,
                "commit.interval.ms", 200,
                // The first run does not leave its group, so the second waits for its place to lapse.
                "session.timeout.ms", 6000)));
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        try (streams) {
            streams.start();
            waitUntil(() -> counts.equals(expected), "the counts to be " + expected);
        }
        expectEqual(streams.state(), KafkaStreams.State.NOT_RUNNING, "how Streams ended");
        streams.cleanUp();
    }

    private static List<String> rowsOf(Stage stage, TopicPartition partition) throws Exception {
        List<String> rows = new ArrayList<>();
        try (var reader = stage.consumer(Map.of())) {
            reader.assign(List.of(partition));
            long end = reader.endOffsets(List.of(partition)).get(partition);
            waitUntil(() -> {
                reader.poll(Records.POLL).forEach(row -> rows.add(row.offset() + " " + row.key() + ":" + row.value()));
                return reader.position(partition) >= end;
            }, "the end of " + partition);
        }
        return rows;
    }
}
