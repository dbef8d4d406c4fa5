package kafkasuite.harness;

import static common.Checks.waitUntil;

import common.Control;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** What a scenario plays with: a server, a topic and a group of its own, and clients that are closed after it. */
public final class Stage implements AutoCloseable {
    private static final AtomicInteger COUNT = new AtomicInteger();
    private static final Map<String, Object> CONSUMER_DEFAULTS =
            Map.of("auto.offset.reset", "earliest", "enable.auto.commit", false, "fetch.max.wait.ms", 200);

    private final Control control;
    private final int number = COUNT.incrementAndGet();
    private final Map<String, Object> common = new HashMap<>(Map.of("enable.metrics.push", false));
    private final List<Runnable> endings = new ArrayList<>();
    private Admin admin;

    Stage(Control control) {
        this.control = control;
        common.put("bootstrap.servers", control.order("shared"));
    }

    public Control control() {
        return control;
    }

    public String address() {
        return (String) common.get("bootstrap.servers");
    }

    public String topic() {
        return "topic-" + number;
    }

    public String group() {
        return "group-" + number;
    }

    public TopicPartition partition(int index) {
        return new TopicPartition(topic(), index);
    }

    public void useOwnServer() {
        common.put("bootstrap.servers", control.order("own"));
    }

    /** Changes to the server that has TLS and takes tokens. */
    public void useSecureServer() {
        String[] details = control.order("secure").split("\n");
        common.put("bootstrap.servers", details[0]);
        common.put("security.protocol", "SASL_SSL");
        common.put("ssl.truststore.type", "PEM");
        common.put("ssl.truststore.location", details[1]);
    }

    /** Kills the server, and starts it again. */
    public void crash() {
        control.order("crash", address());
    }

    /** Runs the {@code varve} command against the server, and returns what it printed. */
    public String varve(String arguments) {
        return control.order("varve", address(), arguments.replace(' ', '\n'));
    }

    /** What the server's HTTP port answers. */
    public String get(String path) {
        return control.order("http", address(), path);
    }

    public Admin admin() {
        if (admin == null) {
            admin = admin(Map.of());
        }
        return admin;
    }

    public Admin admin(Map<String, Object> settings) {
        Admin made = Admin.create(withCommon(settings));
        endings.add(() -> made.close(Duration.ZERO));
        return made;
    }

    public KafkaProducer<String, String> producer(Map<String, Object> settings) {
        return producer(settings, new StringSerializer());
    }

    public <T> KafkaProducer<T, T> producer(Map<String, Object> settings, Serializer<T> serializer) {
        var made = new KafkaProducer<>(withCommon(settings), serializer, serializer);
        endings.add(() -> made.close(Duration.ZERO));
        return made;
    }

    public KafkaConsumer<String, String> consumer(Map<String, Object> settings) {
        return consumer(settings, new StringDeserializer());
    }

    public <T> KafkaConsumer<T, T> consumer(Map<String, Object> settings, Deserializer<T> deserializer) {
        Map<String, Object> all = withCommon(settings);
        CONSUMER_DEFAULTS.forEach(all::putIfAbsent);
        var made = new KafkaConsumer<>(all, deserializer, deserializer);
        endings.add(() -> made.close(CloseOptions.timeout(Duration.ZERO)));
        return made;
    }

    /** A consumer of the first partition, in no group. */
    public KafkaConsumer<String, String> reader(Map<String, Object> settings) {
        KafkaConsumer<String, String> reader = consumer(settings);
        reader.assign(List.of(partition(0)));
        return reader;
    }

    public void createTopic(int partitions) throws Exception {
        admin().createTopics(List.of(new NewTopic(topic(), partitions, (short) 1))).all().get();
        waitUntil(() -> admin().listTopics().names().get().contains(topic()), "the topic to be listed");
    }

    /** Deals the values out to the first partitions in turn, and returns their offsets. */
    public List<Long> publish(List<String> values, int partitions, Map<String, Object> settings) throws Exception {
        try (KafkaProducer<String, String> producer = producer(settings)) {
            List<Future<RecordMetadata>> receipts = new ArrayList<>();
            for (String value : values) {
                receipts.add(producer.send(new ProducerRecord<>(topic(), receipts.size() % partitions, null, value)));
            }
            return Records.offsetsOf(receipts);
        }
    }

    public List<Long> publish(List<String> values, int partitions) throws Exception {
        return publish(values, partitions, Map.of());
    }

    /** The group's committed offsets, by partition. */
    public Map<Integer, Long> committed() throws Exception {
        Map<Integer, Long> offsets = new TreeMap<>();
        var committed = admin().listConsumerGroupOffsets(group()).partitionsToOffsetAndMetadata().get();
        committed.forEach((partition, offset) -> offsets.put(partition.partition(), offset.offset()));
        return offsets;
    }

    public Map<String, Object> withCommon(Map<String, Object> settings) {
        Map<String, Object> all = new HashMap<>(common);
        all.putAll(settings);
        return all;
    }

    @Override
    public void close() {
        endings.forEach(Runnable::run);
    }
}
