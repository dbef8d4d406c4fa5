package kafkasuite.scenarios;

import static common.Checks.PATIENCE_SECONDS;
import static common.Checks.expect;
import static common.Checks.expectEqual;
import static common.Checks.expectRefusal;
import static common.Checks.waitUntil;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static kafkasuite.harness.Records.numbers;
import static kafkasuite.harness.Records.take;
import static kafkasuite.harness.Records.valuesOf;

import common.Scenario;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import kafkasuite.harness.Records;
import kafkasuite.harness.Stage;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.errors.PolicyViolationException;

/** The limits that hold for Pulsar's clients hold for Kafka's. */
public final class Quotas {
    private static final String KILOBYTE = "x".repeat(1000);
    /** Each record is then a batch. */
    private static final Map<String, Object> UNBATCHED = Map.of("batch.size", 0, "linger.ms", 0);

    private Quotas() {}

    @Scenario("a publish rate slows a producer, and refuses nothing")
    public static void publishRate(Stage stage) throws Exception {
        stage.varve("topic create " + stage.topic() + " --set publish.rate.messages=10");
        long start = System.nanoTime();
        stage.publish(numbers(0, 50), 1, UNBATCHED);
        expectAtLeast(3, start);
        expectEqual(valuesOf(take(stage.reader(Map.of()), 50)), numbers(0, 50), "the records");
    }

    @Scenario("a dispatch rate slows a consumer")
    public static void dispatchRate(Stage stage) throws Exception {
        stage.varve("topic create " + stage.topic() + " --set dispatch.rate.messages=10");
        stage.publish(numbers(0, 50), 1, UNBATCHED);
        long start = System.nanoTime();
        expectEqual(valuesOf(take(stage.reader(Map.of()), 50)), numbers(0, 50), "the records");
        expectAtLeast(3, start);
    }

    @Scenario("a backlog quota holds a producer, whose record is stored once when there is room")
    public static void backlogHolds(Stage stage) throws Exception {
        limitBacklog(stage, "hold");
        KafkaProducer<String, String> producer = stage.producer(UNBATCHED);
        AtomicReference<Future<RecordMetadata>> last = new AtomicReference<>(send(stage, producer));
        long[] sent = {1};
        waitUntil(() -> {
            if (last.get().isDone()) {
                last.set(send(stage, producer));
                sent[0]++;
            }
            return Records.metric(producer, "record-retry-total") > 0 && isBlocked(stage) && !last.get().isDone();
        }, "a record to be held");
        stage.varve("subscription skip " + stage.topic() + " slow --to latest");
        expectEqual(last.get().get(PATIENCE_SECONDS, SECONDS).offset(), sent[0] - 1, "the held record's offset");
    }

    @Scenario("a backlog quota rejects a producer with its reason, until there is room")
    public static void backlogRejects(Stage stage) throws Exception {
        limitBacklog(stage, "reject");
        KafkaProducer<String, String> producer = stage.producer(UNBATCHED);
        waitUntil(() -> isRefused(stage, producer), "a refusal");
        expectRefusal(() -> send(stage, producer).get(), "backlog");
        stage.varve("subscription skip " + stage.topic() + " slow --to latest");
        waitUntil(() -> !isRefused(stage, producer), "a record to be taken again");
    }

    @Scenario("a tenant's storage cap refuses its producers and serves its consumers, until records are deleted")
    public static void storageCap(Stage stage) throws Exception {
        stage.useOwnServer();
        stage.varve("tenant set public --set tenant.storage.bytes=20kB --set segment.bytes=1KiB");
        KafkaProducer<String, String> producer = stage.producer(UNBATCHED);
        waitUntil(() -> isRefused(stage, producer), "a refusal");
        expectRefusal(() -> send(stage, producer).get(), "tenant.storage.bytes");
        expectEqual(take(stage.reader(Map.of()), 1).get(0).value(), KILOBYTE, "the first record");
        stage.admin().deleteRecords(Map.of(stage.partition(0), RecordsToDelete.beforeOffset(-1))).all().get();
        waitUntil(() -> !isRefused(stage, producer), "a record to be taken again");
    }

    @Scenario("a tenant's limit on connections keeps a further producer waiting, until another has gone")
    public static void connections(Stage stage) throws Exception {
        stage.useOwnServer();
        stage.varve("topic create " + stage.topic());
        // A producer has two: one to its bootstrap address, and one to the partition's leader.
        stage.varve("tenant set public --set tenant.max.connections=2");
        KafkaProducer<String, String> first = stage.producer(Map.of());
        send(stage, first).get();
        KafkaProducer<String, String> second = stage.producer(Map.of("max.block.ms", 2000));
        expectRefusal(() -> send(stage, second).get(), "not present in metadata");
        expectEqual(send(stage, first).get().offset(), 1L, "the first producer's next offset");
        // It is still asking for metadata, and would take one of the places that the third needs.
        second.close(Duration.ZERO);
        first.close(Duration.ZERO);
        expectEqual(stage.publish(List.of("third"), 1), List.of(2L), "the offset of a third producer");
    }

    private static void limitBacklog(Stage stage, String policy) {
        String quota = " --set backlog.bytes=5kB --set backlog.bytes.policy=" + policy;
        stage.varve("topic create " + stage.topic() + quota);
        stage.varve("subscription create " + stage.topic() + " slow");
    }

    private static boolean isBlocked(Stage stage) {
        String route = "/api/v1/topics/persistent/public/default/" + stage.topic() + "/explanation";
        return stage.get(route).contains("quota");
    }

    private static Future<RecordMetadata> send(Stage stage, KafkaProducer<String, String> producer) {
        return producer.send(new ProducerRecord<>(stage.topic(), KILOBYTE));
    }

    private static boolean isRefused(Stage stage, KafkaProducer<String, String> producer) throws Exception {
        try {
            send(stage, producer).get(PATIENCE_SECONDS, SECONDS);
            return false;
        } catch (ExecutionException failure) {
            if (failure.getCause() instanceof PolicyViolationException) {
                return true;
            }
            throw failure;
        }
    }

    /** A busy machine only makes it longer. */
    private static void expectAtLeast(int seconds, long startNanos) {
        long tookMs = NANOSECONDS.toMillis(System.nanoTime() - startNanos);
        expect(tookMs >= SECONDS.toMillis(seconds), "it took only " + tookMs + " ms");
    }
}
