package traffic;

import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A member of a group, which commits after each poll. */
final class KafkaConsuming extends Actor {
    private static final Duration COMMIT_PATIENCE = Duration.ofSeconds(10);
    private static final int NO_EPOCH = -1;

    private final Order order;
    private int lastEpoch = NO_EPOCH;

    KafkaConsuming(Order order, PrintWriter events) {
        super(order, events);
        this.order = order;
    }

    @Override
    void act() throws Exception {
        Map<String, Object> settings = KafkaSettings.of(order);
        settings.put("group.id", order.text("topic") + "-" + order.text("subscription"));
        settings.put("group.protocol", order.text("type"));
        settings.put("auto.offset.reset", "earliest");
        settings.put("enable.auto.commit", false);
        if ("classic".equals(order.text("type"))) {
            settings.put("session.timeout.ms", 10_000);
            settings.put("heartbeat.interval.ms", 500);
            // A join that a frozen broker holds is waited for this long.
            settings.put("max.poll.interval.ms", 20_000);
        }
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(List.of(order.text("topic")));
            while (!isStopped()) {
                ConsumerRecords<String, byte[]> records = consumer.poll(Duration.ofMillis(POLL_MS));
                records.forEach(this::reportRecord);
                if (!records.isEmpty()) {
                    commit(consumer, records);
                }
            }
        }
    }

    private void reportRecord(ConsumerRecord<String, byte[]> record) {
        int epoch = record.leaderEpoch().orElse(NO_EPOCH);
        if (epoch != lastEpoch) {
            report("epoch", epoch);
            lastEpoch = epoch;
        }
        reportReceived(record.offset(), record.value(), record.key());
    }

    private void commit(Consumer<String, byte[]> consumer, ConsumerRecords<String, byte[]> records) {
        try {
            consumer.commitSync(records.nextOffsets(), COMMIT_PATIENCE);
            records.forEach(record -> report("acked", record.offset()));
        } catch (CommitFailedException | RebalanceInProgressException | RetriableException failure) {
            // The next commit covers these too, or else they come again.
            report("error", failure);
        }
    }
}
