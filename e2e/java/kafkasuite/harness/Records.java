package kafkasuite.harness;

import static common.Checks.PATIENCE_SECONDS;
import static common.Checks.waitUntil;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.RecordMetadata;

/** Makes and collects what scenarios send. */
public final class Records {
    public static final Duration POLL = Duration.ofMillis(20);

    private Records() {}

    /** The numbers from {@code from} up to {@code to}, as text. */
    public static List<String> numbers(int from, int to) {
        return IntStream.range(from, to).mapToObj(String::valueOf).toList();
    }

    public static <T> List<T> valuesOf(List<ConsumerRecord<T, T>> records) {
        return records.stream().map(ConsumerRecord::value).toList();
    }

    /** Polls until it has at least this many. */
    public static <T> List<ConsumerRecord<T, T>> take(Consumer<T, T> consumer, int count) throws Exception {
        List<ConsumerRecord<T, T>> records = new ArrayList<>();
        waitUntil(() -> {
            consumer.poll(POLL).forEach(records::add);
            return records.size() >= count;
        }, count + " records");
        return records;
    }

    public static List<Long> offsetsOf(List<Future<RecordMetadata>> receipts) throws Exception {
        List<Long> offsets = new ArrayList<>();
        for (Future<RecordMetadata> receipt : receipts) {
            offsets.add(receipt.get(PATIENCE_SECONDS, SECONDS).offset());
        }
        return offsets;
    }

    public static double metric(KafkaProducer<?, ?> producer, String name) {
        return producer.metrics().values().stream()
                .filter(metric -> metric.metricName().name().equals(name))
                .mapToDouble(metric -> (Double) metric.metricValue())
                .sum();
    }
}
