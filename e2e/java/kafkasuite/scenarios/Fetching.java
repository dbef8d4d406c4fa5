package kafkasuite.scenarios;

import static common.Checks.expectEqual;
import static common.Checks.expectFailure;
import static common.Checks.expectSequence;
import static kafkasuite.harness.Records.numbers;
import static kafkasuite.harness.Records.take;
import static kafkasuite.harness.Records.valuesOf;

import common.Scenario;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import kafkasuite.harness.Records;
import kafkasuite.harness.Stage;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndTimestamp;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** Finding a place in a partition, and reading from it. */
public final class Fetching {
    private Fetching() {}

    @Scenario("offsets by time, where timestamps run backwards too")
    public static void byTime(Stage stage) throws Exception {
        stage.createTopic(1);
        long start = System.currentTimeMillis() - 1000;
        KafkaProducer<String, String> producer = stage.producer(Map.of("linger.ms", 60_000, "compression.type", "lz4"));
        for (List<Integer> batch : List.of(List.of(10, 30, 20), List.of(15, 90, 40), List.of(50))) {
            batch.forEach(time -> producer.send(new ProducerRecord<>(stage.topic(), 0, start + time, null, "")));
            producer.flush();
        }

        TopicPartition partition = stage.partition(0);
        KafkaConsumer<String, String> reader = stage.reader(Map.of());
        Map.of(0, 0L, 10, 0L, 11, 1L, 20, 1L, 31, 4L, 50, 4L).forEach((time, offset) -> {
            OffsetAndTimestamp found = reader.offsetsForTimes(Map.of(partition, start + time)).get(partition);
            expectEqual(found.offset(), offset, "the offset for time " + time);
        });
        expectEqual(reader.offsetsForTimes(Map.of(partition, start + 91)).get(partition), null, "a later time");
        var greatest = stage.admin().listOffsets(Map.of(partition, OffsetSpec.maxTimestamp())).all().get();
        expectEqual(greatest.get(partition).offset(), 4L, "the offset of the greatest timestamp");
        expectEqual(greatest.get(partition).timestamp(), start + 90, "the greatest timestamp");
    }

    @Scenario("deleted records are out of range, from the middle of a batch")
    public static void deleteRecords(Stage stage) throws Exception {
        stage.createTopic(1);
        stage.publish(numbers(0, 20), 1, Map.of("linger.ms", 200));
        TopicPartition partition = stage.partition(0);
        var deletion = stage.admin().deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(7)));
        expectEqual(deletion.lowWatermarks().get(partition).get().lowWatermark(), 7L, "the low watermark");

        expectSequence(valuesOf(take(stage.reader(Map.of()), 13)), numbers(7, 20), "what is left");
        KafkaConsumer<String, String> strict = stage.reader(Map.of("auto.offset.reset", "none"));
        for (long offset : List.of(6L, 21L)) {
            strict.seek(partition, offset);
            expectFailure(OffsetOutOfRangeException.class, () -> take(strict, 1));
        }
    }

    @Scenario("a long poll waits for its least bytes, and ends when they come")
    public static void longPoll(Stage stage) throws Exception {
        stage.createTopic(1);
        // The wait is longer than the scenario's patience.
        KafkaConsumer<String, String> reader = stage.reader(
                Map.of("fetch.min.bytes", 5000, "fetch.max.wait.ms", 600_000, "request.timeout.ms", 700_000));
        expectEqual(reader.position(stage.partition(0)), 0L, "the position");
        reader.poll(Records.POLL);
        stage.publish(List.of("small"), 1);
        expectEqual(reader.poll(Duration.ofSeconds(1)).count(), 0, "the records that came early");
        stage.publish(List.of("x".repeat(5000)), 1);
        expectEqual(take(reader, 2).size(), 2, "the records");
    }

    @Scenario("batches larger than the fetch limits come through on every partition")
    public static void smallLimits(Stage stage) throws Exception {
        stage.createTopic(3);
        stage.publish(Collections.nCopies(12, "x".repeat(20_000)), 3);
        KafkaConsumer<String, String> consumer = stage.consumer(
                Map.of("fetch.max.bytes", 100, "max.partition.fetch.bytes", 100, "isolation.level", "read_committed"));
        consumer.assign(List.of(stage.partition(0), stage.partition(1), stage.partition(2)));
        var counts = take(consumer, 12).stream()
                .collect(Collectors.groupingBy(ConsumerRecord::partition, Collectors.counting()));
        expectEqual(counts, Map.of(0, 4L, 1, 4L, 2, 4L), "the records of each partition");
    }
}
