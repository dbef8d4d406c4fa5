package harness;

import static common.Checks.PATIENCE_SECONDS;
import static harness.Numbered.SENTINEL;
import static harness.Numbered.numberOf;
import static harness.Numbered.payloadOf;
import static harness.Numbered.receiveOne;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.pulsar.client.admin.PulsarAdmin;
import org.apache.pulsar.client.admin.PulsarAdminBuilder;
import org.apache.pulsar.client.api.ClientBuilder;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerBuilder;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.ProducerBuilder;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.ReaderBuilder;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.SubscriptionType;

/** What a scenario plays with: a server, a topic of its own, seeded randomness, and clients that end with it. */
public final class Stage implements AutoCloseable {
    public static final int UNBATCHED = 0;
    private static final AtomicInteger COUNT = new AtomicInteger();

    private final String id = ProcessHandle.current().pid() + "-" + COUNT.incrementAndGet();
    private final List<Closeable> endings = new ArrayList<>();
    private final Server server;
    private final Random random;
    private String topic = "topic-" + id;
    private PulsarClient client;

    Stage(Server server, long seed) throws PulsarClientException {
        this.server = server;
        this.random = new Random(seed);
        connect(server.pulsarUrl());
    }

    /** No other scenario on its server has the same. */
    String id() {
        return id;
    }

    public Server server() {
        return server;
    }

    public Random random() {
        return random;
    }

    public String topic() {
        return topic;
    }

    public void useTopic(String name) {
        topic = name;
    }

    public PulsarClient client() {
        return client;
    }

    public PulsarClient newClient(ClientBuilder builder) throws PulsarClientException {
        PulsarClient made = builder.build();
        endings.add(made::shutdown);
        return made;
    }

    public PulsarAdmin newAdmin() throws PulsarClientException {
        return newAdmin(PulsarAdmin.builder());
    }

    public PulsarAdmin newAdmin(PulsarAdminBuilder builder) throws PulsarClientException {
        PulsarAdmin made = builder.serviceHttpUrl(server.httpUrl()).build();
        endings.add(made::close);
        return made;
    }

    /** Replaces the client with one that remembers nothing. */
    public void reconnect(String url) throws PulsarClientException {
        // Its consumers close at once. Only its threads take seconds to end.
        client.closeAsync();
        connect(url);
    }

    /** Kills the server and then the client, which so has no chance to tidy up, and starts both again. */
    public void crash() throws PulsarClientException {
        server.kill();
        reconnect(server.pulsarUrl());
        server.restart();
    }

    /** Batches are of exactly {@code batch} messages, unless flushed. */
    public ProducerBuilder<byte[]> producer(int batch) {
        ProducerBuilder<byte[]> builder = client.newProducer().topic(topic).blockIfQueueFull(true);
        if (batch == UNBATCHED) {
            return builder.enableBatching(false).maxPendingMessages(10_000);
        }
        return builder.batchingMaxMessages(batch).batchingMaxPublishDelay(1, HOURS);
    }

    public ConsumerBuilder<byte[]> consumer(SubscriptionType type) {
        return client.newConsumer()
                .topic(topic)
                .subscriptionName("main")
                .subscriptionType(type)
                .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest);
    }

    public ReaderBuilder<byte[]> reader(MessageId start) {
        return client.newReader().topic(topic).startMessageId(start);
    }

    /** Returns the ids on the receipts, in the order of the numbers. */
    public List<MessageId> publish(List<Integer> numbers, int batch) throws Exception {
        try (Producer<byte[]> producer = producer(batch).create()) {
            var receipts = numbers.stream().map(number -> producer.sendAsync(payloadOf(number))).toList();
            producer.flush();
            return awaitAll(receipts);
        }
    }

    /** Every number that is still to come. A sentinel, published now, shows where they end. */
    public List<Integer> restOf(Consumer<byte[]> consumer) throws Exception {
        publish(List.of(SENTINEL), UNBATCHED);
        List<Integer> numbers = new ArrayList<>();
        int number = numberOf(receiveOne(consumer));
        while (number != SENTINEL) {
            numbers.add(number);
            number = numberOf(receiveOne(consumer));
        }
        return numbers;
    }

    public static <T> List<T> awaitAll(List<CompletableFuture<T>> futures) throws Exception {
        List<T> results = new ArrayList<>();
        for (CompletableFuture<T> future : futures) {
            results.add(future.get(PATIENCE_SECONDS, SECONDS));
        }
        return results;
    }

    /** A client's threads take seconds to end, and the next scenario need not wait for that. */
    @Override
    public void close() {
        endings.add(client::shutdown);
        endings.forEach(ending -> new Thread(() -> end(ending)).start());
    }

    private static void end(Closeable ending) {
        try {
            ending.close();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private void connect(String url) throws PulsarClientException {
        client = PulsarClient.builder().serviceUrl(url).build();
    }
}
