package kafkasuite.scenarios;

import static common.Checks.expect;
import static common.Checks.expectEqual;
import static common.Checks.expectFailure;
import static common.Checks.expectSequence;
import static kafkasuite.harness.Records.numbers;
import static kafkasuite.harness.Records.take;
import static kafkasuite.harness.Records.valuesOf;

import common.Scenario;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import kafkasuite.harness.Records;
import kafkasuite.harness.Stage;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** What a producer sends is what a consumer gets. */
public final class Producing {
    private Producing() {}

    @Scenario("every acks mode with every codec")
    public static void acksAndCodecs(Stage stage) throws Exception {
        stage.createTopic(1);
        KafkaConsumer<String, String> reader = stage.reader(Map.of());
        int from = 0;
        for (String acks : List.of("0", "1", "all")) {
            for (String codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) {
                List<String> values = numbers(from, from + 100);
                List<Long> offsets = stage.publish(values, 1, Map.of("acks", acks, "compression.type", codec));
                var records = take(reader, values.size());
                String what = "acks=" + acks + " with " + codec;
                expectSequence(valuesOf(records), values, what);
                expectEqual(records.get(0).offset(), (long) from, "the first offset of " + what);
                expectEqual(offsets.get(0), "0".equals(acks) ? -1L : from, "the first receipt of " + what);
                from += values.size();
            }
        }
    }

    @Scenario("binary, null and empty keys, values and headers, and timestamps")
    public static void contents(Stage stage) throws Exception {
        stage.createTopic(1);
        byte[] binary = {0, -1, -128, 10};
        List<Header> headers = List.of(
                new RecordHeader("twice", binary), new RecordHeader("twice", null), new RecordHeader("", new byte[0]));
        long now = System.currentTimeMillis();
        List<ProducerRecord<byte[], byte[]>> sent = List.of(
                new ProducerRecord<>(stage.topic(), 0, now, binary, binary, headers),
                new ProducerRecord<>(stage.topic(), 0, now - 5000, binary, null, List.of()),
                new ProducerRecord<>(stage.topic(), 0, 0L, null, new byte[0]),
                new ProducerRecord<>(stage.topic(), 0, now + 5000, new byte[0], new byte[900_000]));
        KafkaProducer<byte[], byte[]> producer = stage.producer(Map.of(), new ByteArraySerializer());
        Records.offsetsOf(sent.stream().map(producer::send).toList());

        KafkaConsumer<byte[], byte[]> consumer = stage.consumer(Map.of(), new ByteArrayDeserializer());
        consumer.assign(List.of(stage.partition(0)));
        for (ConsumerRecord<byte[], byte[]> got : take(consumer, sent.size())) {
            ProducerRecord<byte[], byte[]> wanted = sent.get((int) got.offset());
            expect(Arrays.equals(got.key(), wanted.key()), "the key at " + got.offset());
            expect(Arrays.equals(got.value(), wanted.value()), "the value at " + got.offset());
            expectEqual(got.headers(), wanted.headers(), "the headers");
            expectEqual(got.timestamp(), wanted.timestamp(), "the timestamp");
            expectEqual(got.timestampType(), TimestampType.CREATE_TIME, "the kind of timestamp");
        }
    }

    @Scenario("a topic is made on first use")
    public static void firstUse(Stage stage) throws Exception {
        expectEqual(stage.publish(numbers(0, 2), 1), List.of(0L, 1L), "the offsets");
    }

    @Scenario("a record that is too large is refused, and the next is taken")
    public static void tooLarge(Stage stage) throws Exception {
        stage.createTopic(1);
        KafkaProducer<String, String> producer = stage.producer(Map.of("max.request.size", 8_000_000));
        var huge = new ProducerRecord<String, String>(stage.topic(), "x".repeat(5_250_000));
        expectFailure(RecordTooLargeException.class, () -> producer.send(huge).get());
        expectEqual(producer.send(new ProducerRecord<>(stage.topic(), "small")).get().offset(), 0L, "the offset");
    }

    @Scenario("an idempotent producer loses and repeats nothing through a crash")
    public static void idempotence(Stage stage) throws Exception {
        stage.useOwnServer();
        stage.createTopic(1);
        KafkaProducer<String, String> producer = stage.producer(Map.of("linger.ms", 0, "batch.size", 100));
        List<Future<RecordMetadata>> receipts = new ArrayList<>();
        receipts.add(producer.send(new ProducerRecord<>(stage.topic(), "0")));
        receipts.get(0).get();
        CompletableFuture<Void> crash = CompletableFuture.runAsync(stage::crash);
        while (!crash.isDone()) {
            receipts.add(producer.send(new ProducerRecord<>(stage.topic(), String.valueOf(receipts.size()))));
            Thread.sleep(1);
        }
        crash.get();

        int count = receipts.size();
        expectSequence(Records.offsetsOf(receipts), LongStream.range(0, count).boxed().toList(), "the receipts");
        KafkaConsumer<String, String> reader = stage.reader(Map.of());
        expectSequence(valuesOf(take(reader, count)), numbers(0, count), "the records");
        expectEqual(reader.endOffsets(reader.assignment()).get(stage.partition(0)), (long) count, "the end");
    }
}
