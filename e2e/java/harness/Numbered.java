package harness;

import static common.Checks.PATIENCE_SECONDS;
import static common.Checks.expect;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.Reader;

/** Messages that carry a number, so that loss, repetition and disorder all show. */
public final class Numbered {
    static final int SENTINEL = -1;

    private Numbered() {}

    public static List<Integer> range(int start, int end) {
        return IntStream.range(start, end).boxed().toList();
    }

    public static byte[] payloadOf(int number) {
        return String.valueOf(number).getBytes(UTF_8);
    }

    public static int numberOf(Message<byte[]> message) {
        return Integer.parseInt(new String(message.getValue(), UTF_8));
    }

    public static List<Integer> numbersOf(List<Message<byte[]>> messages) {
        return messages.stream().map(Numbered::numberOf).toList();
    }

    public static <T> Message<T> receiveOne(Consumer<T> consumer) throws PulsarClientException {
        return arrived(consumer.receive(PATIENCE_SECONDS, SECONDS));
    }

    public static List<Message<byte[]>> receive(Consumer<byte[]> consumer, int count)
            throws PulsarClientException {
        List<Message<byte[]>> messages = new ArrayList<>();
        while (messages.size() < count) {
            messages.add(receiveOne(consumer));
        }
        return messages;
    }

    public static int readOne(Reader<byte[]> reader) throws PulsarClientException {
        return numberOf(arrived(reader.readNext(PATIENCE_SECONDS, SECONDS)));
    }

    public static List<Integer> readAvailable(Reader<byte[]> reader) throws PulsarClientException {
        List<Integer> numbers = new ArrayList<>();
        while (reader.hasMessageAvailable()) {
            numbers.add(readOne(reader));
        }
        return numbers;
    }

    private static <T> Message<T> arrived(Message<T> message) {
        expect(message != null, "a message that was due did not arrive");
        return message;
    }
}
