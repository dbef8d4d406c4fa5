package scenarios;

import static common.Checks.PATIENCE_SECONDS;
import static common.Checks.expect;
import static common.Checks.expectEqual;
import static common.Checks.expectSequence;
import static common.Checks.waitUntil;
import static harness.Numbered.numbersOf;
import static harness.Numbered.payloadOf;
import static harness.Numbered.range;
import static harness.Numbered.receive;
import static harness.Numbered.receiveOne;
import static harness.Stage.UNBATCHED;
import static harness.Stage.awaitAll;
import static java.util.concurrent.TimeUnit.SECONDS;

import common.Scenario;
import harness.OwnNamespace;
import harness.RsaKeys;
import harness.Stage;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.ProducerAccessMode;
import org.apache.pulsar.client.api.ProducerBuilder;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.SubscriptionType;

/** Deduplication, access modes, encryption and chunks, and topics that end or grow. */
public final class Producing {
    private Producing() {}

    @Scenario("with deduplication, neither a kill in mid-publish nor resending the last 100 ids repeats anything")
    public static void deduplicates(Stage stage) throws Exception {
        new OwnNamespace(stage).set("deduplication", "true");
        stage.consumer(SubscriptionType.Exclusive).subscribe().close();
        ProducerBuilder<byte[]> writer = stage.producer(10).producerName("writer").sendTimeout(0, SECONDS);
        try (Producer<byte[]> producer = writer.create()) {
            var receipts = new ArrayList<>(sendWithIds(producer, range(0, 3000)));
            stage.server().kill();
            receipts.addAll(sendWithIds(producer, range(3000, 4000)));
            stage.server().restart();
            awaitAll(receipts);
        }
        try (Producer<byte[]> producer = writer.create()) {
            expectEqual(producer.getLastSequenceId(), 3999L, "the last sequence id");
            awaitAll(sendWithIds(producer, range(3900, 4010)));
        }
        expectSequence(stage.restOf(stage.consumer(SubscriptionType.Exclusive).subscribe()), range(0, 4010), "all");
    }

    @Scenario("an exclusive producer holds through a kill, is fenced, and is followed by one that waited")
    public static void accessModes(Stage stage) throws Exception {
        Producer<byte[]> holder = stage.producer(UNBATCHED).accessMode(ProducerAccessMode.Exclusive).create();
        stage.server().kill();
        stage.server().restart();
        holder.send(payloadOf(0));
        expectFailure(stage.producer(UNBATCHED).createAsync(), PulsarClientException.ProducerBusyException.class);

        var usurper = stage.producer(UNBATCHED).accessMode(ProducerAccessMode.ExclusiveWithFencing).create();
        expectFailure(holder.sendAsync(payloadOf(-2)), PulsarClientException.ProducerFencedException.class);
        var waiter = stage.producer(UNBATCHED).accessMode(ProducerAccessMode.WaitForExclusive).createAsync();
        usurper.send(payloadOf(1));
        expect(!waiter.isDone(), "a second producer got in");
        usurper.close();
        try (Producer<byte[]> heir = waiter.get(PATIENCE_SECONDS, SECONDS)) {
            heir.send(payloadOf(2));
        }
        expectSequence(stage.restOf(stage.consumer(SubscriptionType.Exclusive).subscribe()), range(0, 3), "all");
    }

    @Scenario("a terminated topic refuses producers after a kill, and tells its consumer of the end")
    public static void terminates(Stage stage) throws Exception {
        OwnNamespace namespace = new OwnNamespace(stage);
        stage.consumer(SubscriptionType.Exclusive).subscribe().close();
        stage.publish(range(0, 3), UNBATCHED);
        namespace.onTopic("POST", "terminate", "");
        stage.crash();
        expectFailure(stage.producer(UNBATCHED).createAsync(), PulsarClientException.TopicTerminatedException.class);
        Consumer<byte[]> consumer = stage.consumer(SubscriptionType.Exclusive).subscribe();
        Message<byte[]> last = receive(consumer, 3).get(2);
        expect(!consumer.hasReachedEndOfTopic(), "it was told of the end with a backlog left");
        consumer.acknowledgeCumulative(last);
        waitUntil(consumer::hasReachedEndOfTopic, "the end of the topic");
    }

    @Scenario("encrypted batches and chunks pass through a topic that grows")
    public static void encryptsAndGrows(Stage stage) throws Exception {
        OwnNamespace namespace = new OwnNamespace(stage);
        namespace.onTopic("PUT", "partitions", "1");
        RsaKeys keys = RsaKeys.generate();
        Consumer<byte[]> consumer = stage.consumer(SubscriptionType.Key_Shared)
                .defaultCryptoKeyReader(keys.privateUrl())
                .autoUpdatePartitionsInterval(1, SECONDS)
                .subscribe();
        namespace.onTopic("POST", "partitions", "2");
        stage.useTopic(stage.topic() + "-partition-1");

        var batched = stage.producer(5).addEncryptionKey("key").defaultCryptoKeyReader(keys.publicUrl()).create();
        awaitAll(range(0, 5).stream().map(n -> batched.newMessage().key("k" + n).value(payloadOf(n)).sendAsync())
                .toList());
        expectSequence(numbersOf(receive(consumer, 5)), range(0, 5), "what was decrypted");
        var chunked = stage.producer(UNBATCHED).addEncryptionKey("key").defaultCryptoKeyReader(keys.publicUrl())
                .enableChunking(true).chunkMaxMessageSize(1000).create();
        chunked.send(new byte[10_000]);
        expectEqual(receiveOne(consumer).size(), 10_000, "the size of the chunked message");
    }

    private static List<CompletableFuture<MessageId>> sendWithIds(Producer<byte[]> producer, List<Integer> ids) {
        var receipts = ids.stream().map(id -> producer.newMessage().sequenceId(id).value(payloadOf(id)).sendAsync());
        List<CompletableFuture<MessageId>> sent = receipts.toList();
        producer.flushAsync();
        return sent;
    }

    private static void expectFailure(CompletableFuture<?> outcome, Class<?> kind) throws Exception {
        Throwable failure = outcome.handle((value, error) -> error).get(PATIENCE_SECONDS, SECONDS);
        expect(failure != null, "it succeeded, and did not fail with " + kind.getSimpleName());
        expectEqual(PulsarClientException.unwrap(failure).getClass(), kind, "how it failed");
    }
}
