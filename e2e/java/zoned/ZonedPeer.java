package zoned;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Kafka's Java client, as e2e/src/clients/zoned-peer.ts describes. */
public final class ZonedPeer {
    private static final Duration PAUSE = Duration.ofMillis(50);

    private ZonedPeer() {}

    public static void main(String[] args) {
        String topic = args[1];
        Map<String, Object> common = Map.of(
                "bootstrap.servers", args[0],
                "client.id", "java,zone=" + args[2],
                "metadata.max.age.ms", "1000",
                "enable.metrics.push", "false");
        Map<String, Object> reading = new HashMap<>(common);
        reading.putAll(Map.of("fetch.max.wait.ms", args[3], "auto.offset.reset", "none"));
        var producer = new KafkaProducer<>(common, new StringSerializer(), new StringSerializer());
        var consumer = new KafkaConsumer<>(reading, new StringDeserializer(), new StringDeserializer());
        TopicPartition partition = new TopicPartition(topic, 0);
        consumer.assign(List.of(partition));
        consumer.seek(partition, 0);

        boolean isSending = false;
        int sent = 0;
        for (long fetches = 0; ; ) {
            for (ConsumerRecord<String, String> record : consumer.poll(PAUSE)) {
                System.out.println("read " + record.offset() + " " + record.value());
                if (record.value().equals("go")) {
                    isSending = true;
                } else if (record.value().equals("stop")) {
                    isSending = false;
                    producer.flush();
                    System.out.println("sent " + sent);
                }
            }
            if (isSending) {
                producer.send(new ProducerRecord<>(topic, "java-" + sent++), (metadata, error) -> report(error));
            }
            for (long total = fetchesOf(consumer); fetches < total; fetches++) {
                System.out.println("fetched");
            }
        }
    }

    private static void report(Exception error) {
        if (error != null) {
            System.out.println("failed " + error);
        }
    }

    private static long fetchesOf(KafkaConsumer<?, ?> consumer) {
        return consumer.metrics().values().stream()
                .filter(metric -> metric.metricName().name().equals("fetch-total"))
                .mapToLong(metric -> ((Number) metric.metricValue()).longValue())
                .sum();
    }
}
