package traffic;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.PrintWriter;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.apache.pulsar.client.api.HashingScheme;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.ProducerBuilder;
import org.apache.pulsar.client.api.PulsarClient;

/** Sends numbered messages at a steady rate, without waiting for their receipts. No send times out. */
final class Producing extends Actor {
    private static final int WINDOW = 200;
    private static final int KEYS = 16;
    private static final int BATCH_DELAY_MS = 20;

    private final Order order;
    private final ProducerBuilder<byte[]> builder;
    private final Semaphore window = new Semaphore(WINDOW);

    Producing(Order order, PrintWriter events, PulsarClient client) {
        super(order, events);
        this.order = order;
        builder = client.newProducer()
                .topic(order.text("topic"))
                .sendTimeout(0, SECONDS)
                .enableBatching(order.flag("batched"))
                .batchingMaxPublishDelay(BATCH_DELAY_MS, MILLISECONDS);
        if (order.text("hashing") != null) {
            builder.hashingScheme(HashingScheme.valueOf(order.text("hashing")));
        }
    }

    @Override
    void act() throws Exception {
        long pauseNanos = SECONDS.toNanos(1) / order.number("perSecond");
        try (Producer<byte[]> producer = open(builder::create)) {
            int number = 0;
            while (number < order.number("count") && !isStopped()) {
                if (window.tryAcquire(POLL_MS, MILLISECONDS)) {
                    send(producer, number++);
                    LockSupport.parkNanos(pauseNanos);
                }
            }
            window.acquire(WINDOW);
        }
    }

    private void send(Producer<byte[]> producer, int number) {
        byte[] payload = payloadOf(order, number);
        report("sent", number);
        producer.newMessage().key(keyOf(number)).value(payload).sendAsync().whenComplete((id, failure) -> {
            if (failure == null) {
                report("confirmed", number, offsetOf(id));
            } else {
                report("failed", number, failure);
            }
            window.release();
        });
    }

    private String keyOf(int number) {
        if (order.text("keys") != null) {
            List<String> keys = order.texts("keys");
            return keys.get(number % keys.size());
        }
        // Key_Shared routes a batch as a whole, so all of its messages must have one key.
        return order.flag("batched") ? order.text("actor") : "key-" + number % KEYS;
    }
}
