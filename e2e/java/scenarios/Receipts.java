package scenarios;

import static common.Checks.expectSequence;
import static harness.Numbered.numberOf;
import static harness.Numbered.numbersOf;
import static harness.Numbered.range;
import static harness.Numbered.receive;
import static harness.Numbered.receiveOne;
import static harness.Stage.UNBATCHED;
import static harness.Stage.awaitAll;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import common.Scenario;
import harness.Stage;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerBuilder;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.SubscriptionType;

/** An ack with a receipt is durable. The server is killed on the last receipt, with the consumer attached. */
public final class Receipts {
    private static final int MESSAGES = 200_000;

    private Receipts() {}

    @Scenario("of 200,000, exactly the half with no ack receipt arrives after kill -9: unbatched")
    public static void halvesUnbatched(Stage stage) throws Exception {
        acknowledgeEverySecondMessage(stage, UNBATCHED);
    }

    @Scenario("of 200,000, exactly the half with no ack receipt arrives after kill -9: with batch-index acks")
    public static void halvesBatched(Stage stage) throws Exception {
        acknowledgeEverySecondMessage(stage, 100);
    }

    @Scenario("a cumulative ack in mid-batch covers exactly what came before")
    public static void cumulativeInMidBatch(Stage stage) throws Exception {
        stage.publish(range(0, 450), 150);
        int next = 0;
        // Within the first word of an ack set, within its third, and then in a later batch.
        for (int last : List.of(stage.random().nextInt(60), 140, 310)) {
            Consumer<byte[]> consumer = ungrouped(stage).subscribe();
            List<Message<byte[]>> messages = receive(consumer, 450 - next);
            expectSequence(numbersOf(messages), range(next, 450), "the backlog");
            consumer.acknowledgeCumulative(messages.get(last - next));
            stage.crash();
            next = last + 1;
        }
        Consumer<byte[]> consumer = ungrouped(stage).subscribe();
        expectSequence(stage.restOf(consumer), range(next, 450), "the backlog");
    }

    private static void acknowledgeEverySecondMessage(Stage stage, int batch) throws Exception {
        stage.publish(range(0, MESSAGES), batch);
        Consumer<byte[]> consumer = withReceipts(stage, SubscriptionType.Shared).subscribe();
        List<CompletableFuture<Void>> receipts = new ArrayList<>();
        for (int count = 0; count < MESSAGES; count++) {
            Message<byte[]> message = receiveOne(consumer);
            if (numberOf(message) % 2 == 0) {
                receipts.add(consumer.acknowledgeAsync(message));
            }
        }
        awaitAll(receipts);
        stage.crash();

        List<Integer> survivors = stage.restOf(withReceipts(stage, SubscriptionType.Shared).subscribe());
        List<Integer> odd = range(0, MESSAGES).stream().filter(number -> number % 2 == 1).toList();
        expectSequence(survivors.stream().sorted().toList(), odd, "what came after the crash");
    }

    /** While it groups acks, this client reports a cumulative one done before it has even sent it. */
    private static ConsumerBuilder<byte[]> ungrouped(Stage stage) {
        return withReceipts(stage, SubscriptionType.Exclusive).acknowledgmentGroupTime(0, MILLISECONDS);
    }

    private static ConsumerBuilder<byte[]> withReceipts(Stage stage, SubscriptionType type) {
        return stage.consumer(type).isAckReceiptEnabled(true).enableBatchIndexAcknowledgment(true);
    }
}
