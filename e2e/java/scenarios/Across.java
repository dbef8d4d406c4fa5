package scenarios;

import static common.Checks.expectEqual;
import static common.Checks.expectPrinted;
import static common.Checks.waitUntil;
import static harness.Numbered.receive;
import static harness.Stage.UNBATCHED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.HOURS;

import common.Scenario;
import harness.RsaKeys;
import harness.Stage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.SubscriptionType;

/** Kafka's and Pulsar's Java clients on one topic. Each side is described as "key value headers". */
public final class Across {
    private static final byte[] BINARY = {(byte) 0xff, 0};
    private static final byte[] EMPTY = {};

    private Across() {}

    @Scenario("Kafka's binary, null and empty keys, values and headers, alone and in a batch")
    public static void fromKafka(Stage stage) throws Exception {
        var withHeaders = new ProducerRecord<>(stage.topic(), bytes("k"), bytes("v"));
        withHeaders.headers().add("gone", null).add("via", bytes("a")).add("via", bytes("b"));
        List<ProducerRecord<byte[], byte[]>> records = List.of(
                new ProducerRecord<>(stage.topic(), BINARY, BINARY),
                new ProducerRecord<>(stage.topic(), bytes("k"), null),
                new ProducerRecord<>(stage.topic(), null, EMPTY),
                withHeaders);
        var serializer = new ByteArraySerializer();
        try (var producer = new KafkaProducer<>(kafkaSettings(stage, "linger.ms", 10_000), serializer, serializer)) {
            records.forEach(producer::send);
            producer.flush();
            for (var record : records) {
                producer.send(record);
                producer.flush();
            }
        }
        String exactly = "[{'name':'gone','value':null},{'name':'via','value':'a'},{'name':'via','value':'b'}]";
        String headers = "{varve.headers=" + exactly.replace('\'', '"') + ", via=b}";
        List<String> expected = List.of("ff00 ff00 {}", "6b null {}", "null  {}", "6b 76 " + headers);
        var messages = receive(stage.consumer(SubscriptionType.Key_Shared).subscribe(), 8);
        List<String> read = messages.stream().map(Across::describe).toList();
        expectEqual(read.subList(0, 4), expected, "the batch");
        expectEqual(read.subList(4, 8), expected, "the single records");
    }

    @Scenario("Pulsar's binary keys, nulls, ordering keys, delays and schemas, and a stand-in for what is encrypted")
    public static void fromPulsar(Stage stage) throws Exception {
        for (int batch : List.of(UNBATCHED, 1)) {
            Producer<byte[]> producer = stage.producer(batch).create();
            producer.newMessage().keyBytes(BINARY).value(BINARY).send();
            producer.newMessage().key("k").value(null).send();
            producer.newMessage().value(EMPTY).orderingKey(bytes("o")).send();
            producer.newMessage().value(bytes("v")).deliverAfter(1, HOURS).send();
        }
        String publicKey = RsaKeys.generate().publicUrl();
        stage.producer(UNBATCHED).addEncryptionKey("key").defaultCryptoKeyReader(publicKey).create().send(BINARY);
        stage.client().newProducer(Schema.STRING).topic(stage.topic()).create().send("v");

        List<ConsumerRecord<byte[], byte[]>> records = readThroughKafka(stage, 10);
        List<String> read = records.stream().map(Across::describe).toList();
        List<String> expected = List.of("ff00 ff00 []", "6b null []", "null  [varve.ordering-key=o]", "null 76 []");
        expectEqual(read.subList(0, 4), expected, "the single messages");
        expectEqual(read.subList(4, 8), expected, "the batched messages");
        expectPrinted(read.get(8), "^null 0e01.* \\[varve.unmapped=encrypted]$");
        expectEqual(read.get(9), "null 76 [varve.schema-version=0]", "the message with a schema");
        expectPrinted(stage.server().request("GET", "/metrics", ""), "^varve_unmapped_total [1-9]");
    }

    private static List<ConsumerRecord<byte[], byte[]>> readThroughKafka(Stage stage, int count) throws Exception {
        var deserializer = new ByteArrayDeserializer();
        Map<String, Object> settings = kafkaSettings(stage, "auto.offset.reset", "earliest");
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        try (var consumer = new KafkaConsumer<>(settings, deserializer, deserializer)) {
            consumer.assign(List.of(new TopicPartition(stage.topic(), 0)));
            waitUntil(() -> {
                consumer.poll(Duration.ofMillis(20)).forEach(records::add);
                return records.size() >= count;
            }, count + " records");
        }
        return records;
    }

    private static Map<String, Object> kafkaSettings(Stage stage, String name, Object value) {
        return Map.of("bootstrap.servers", stage.server().kafkaAddress(), "enable.metrics.push", false, name, value);
    }

    private static String describe(Message<byte[]> message) {
        byte[] key = message.hasKey() ? message.getKeyBytes() : null;
        return hex(key) + " " + hex(message.getValue()) + " " + new TreeMap<>(message.getProperties());
    }

    private static String describe(ConsumerRecord<byte[], byte[]> record) {
        List<String> headers = new ArrayList<>();
        for (Header header : record.headers()) {
            headers.add(header.key() + "=" + new String(header.value(), UTF_8));
        }
        return hex(record.key()) + " " + hex(record.value()) + " " + headers;
    }

    private static String hex(byte[] data) {
        return data == null ? "null" : HexFormat.of().formatHex(data);
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }
}
