package bench;

import static java.util.concurrent.TimeUnit.SECONDS;

import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;

/** Publishes one message at a time until it is killed, and prints when each long wait began and ended. */
public final class SteadyPublisher {
    private static final int WARM_UP_MESSAGES = 500;
    private static final long LONG_WAIT_MS = 25;
    private static final long PAUSE_MS = 2;

    private SteadyPublisher() {}

    public static void main(String[] args) throws Exception {
        // A frozen broker keeps its connections, so only its pings can tell the client to look elsewhere.
        PulsarClient client = PulsarClient.builder().serviceUrl(args[0]).keepAliveInterval(1, SECONDS).build();
        Producer<byte[]> producer = client.newProducer().topic(args[1]).enableBatching(false).create();
        long lastReceiptAt = System.currentTimeMillis();
        for (long sent = 0; ; sent++) {
            producer.send(new byte[100]);
            long now = System.currentTimeMillis();
            if (sent == WARM_UP_MESSAGES) {
                System.out.println("steady");
            } else if (sent > WARM_UP_MESSAGES && now - lastReceiptAt >= LONG_WAIT_MS) {
                System.out.println("waited " + lastReceiptAt + " " + now);
            }
            lastReceiptAt = now;
            Thread.sleep(PAUSE_MS);
        }
    }
}
