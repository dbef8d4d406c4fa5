package traffic;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintWriter;
import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.MessageIdAdv;
import org.apache.pulsar.client.api.PulsarClientException;

/** A producer, consumer or reader on a thread of its own. It is opened once: reconnecting is the client's job. */
abstract class Actor implements Runnable {
    static final int POLL_MS = 50;
    private static final int RETRY_MS = 250;

    private final String name;
    private final PrintWriter events;
    private volatile boolean stopped;

    Actor(Order order, PrintWriter events) {
        this.name = order.text("actor");
        this.events = events;
    }

    abstract void act() throws Exception;

    @Override
    public final void run() {
        try {
            act();
        } catch (Exception failure) {
            report("error", failure);
        }
        report("left");
    }

    final void stop() {
        stopped = true;
    }

    final boolean isStopped() {
        return stopped;
    }

    /** Tries until it works, or the actor is stopped. */
    final <T> T open(Callable<T> opener) throws Exception {
        while (true) {
            try {
                return opener.call();
            } catch (PulsarClientException refusal) {
                if (stopped) {
                    throw refusal;
                }
                report("error", refusal);
                Thread.sleep(RETRY_MS);
            }
        }
    }

    final void report(String kind, Object... details) {
        String rest = Arrays.stream(details)
                .map(detail -> "\t" + String.valueOf(detail).replaceAll("\\s", " "))
                .collect(Collectors.joining());
        events.println(kind + "\t" + name + rest);
    }

    final void reportReceived(Message<byte[]> message) {
        String[] label = new String(message.getValue(), UTF_8).split(" ", 3);
        report("received", offsetOf(message.getMessageId()), label[0], label[1], message.getKey());
    }

    /** As docs/pulsar.md has it, for a topic's first 2^28 messages. */
    static long offsetOf(MessageId id) {
        MessageIdAdv place = (MessageIdAdv) id;
        return place.getEntryId() + Math.max(place.getBatchIndex(), 0);
    }
}
