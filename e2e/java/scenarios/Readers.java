package scenarios;

import static common.Checks.expectEqual;
import static common.Checks.expectSequence;
import static common.Checks.waitUntil;
import static harness.Numbered.range;
import static harness.Numbered.readAvailable;
import static harness.Numbered.readOne;
import static harness.Stage.UNBATCHED;
import static java.util.concurrent.TimeUnit.HOURS;

import common.Scenario;
import harness.Stage;
import java.util.List;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Reader;

/** Readers start where they are told, and know when they have caught up. */
public final class Readers {
    private Readers() {}

    @Scenario("hasMessageAvailable is true until the last message, from wherever a reader starts")
    public static void startingPlaces(Stage stage) throws Exception {
        Reader<byte[]> early = stage.reader(MessageId.earliest).create();
        expectSequence(readAvailable(early), List.of(), "an empty topic");
        List<MessageId> singles = stage.publish(range(0, 10), UNBATCHED);
        expectSequence(readAvailable(early), range(0, 10), "single messages");
        List<MessageId> batched = stage.publish(range(10, 35), 10);
        expectSequence(readAvailable(early), range(10, 35), "batches");

        for (int start : List.of(0, 9, 10, 14, 19, 34)) {
            MessageId id = start < 10 ? singles.get(start) : batched.get(start - 10);
            Reader<byte[]> inclusive = stage.reader(id).startMessageIdInclusive().create();
            expectSequence(readAvailable(inclusive), range(start, 35), "inclusive from " + start);
            Reader<byte[]> exclusive = stage.reader(id).create();
            expectSequence(readAvailable(exclusive), range(start + 1, 35), "exclusive from " + start);
        }
        expectSequence(readAvailable(stage.reader(MessageId.latest).create()), List.of(), "from the latest");
        Reader<byte[]> last = stage.reader(MessageId.latest).startMessageIdInclusive().create();
        expectSequence(readAvailable(last), List.of(34), "inclusive from the latest");
        Reader<byte[]> recent =
                stage.client().newReader().topic(stage.topic()).startMessageFromRollbackDuration(1, HOURS).create();
        expectSequence(readAvailable(recent), range(0, 35), "from an hour ago");
    }

    @Scenario("a reader seeks by id and by time")
    public static void seeking(Stage stage) throws Exception {
        List<MessageId> ids = stage.publish(range(0, 20), 10);
        long middle = freshMillisecond();
        stage.publish(range(20, 30), 10);
        long end = freshMillisecond();

        Reader<byte[]> reader = stage.reader(MessageId.earliest).startMessageIdInclusive().create();
        reader.seek(ids.get(14));
        expectSequence(readAvailable(reader), range(14, 30), "from the middle of a batch");
        reader.seek(MessageId.earliest);
        expectSequence(readAvailable(reader), range(0, 30), "from the earliest");

        reader = stage.reader(MessageId.earliest).create();
        reader.seek(middle);
        expectSequence(readAvailable(reader), range(20, 30), "from a time");
        reader.seek(end);
        expectSequence(readAvailable(reader), List.of(), "from a time after the last");
    }

    @Scenario("a reader carries on in mid-batch after kill -9")
    public static void acrossACrash(Stage stage) throws Exception {
        stage.publish(range(0, 50), 10);
        Reader<byte[]> reader = stage.reader(MessageId.earliest).receiverQueueSize(15).create();
        for (int number : range(0, 14)) {
            expectEqual(readOne(reader), number, "before the crash");
        }
        stage.server().kill();
        waitUntil(() -> !reader.isConnected(), "the reader to notice");
        stage.server().restart();
        waitUntil(reader::isConnected, "the reader to come back");
        expectSequence(readAvailable(reader), range(14, 50), "after the crash");
    }

    @Scenario("a reader finds every partition through an http:// service URL")
    public static void partitionsOverHttp(Stage stage) throws Exception {
        stage.server().createPartitionedTopic(stage.topic(), 3);
        stage.reconnect(stage.server().httpUrl());
        stage.publish(range(0, 30), UNBATCHED);
        List<Integer> numbers = readAvailable(stage.reader(MessageId.earliest).create());
        expectSequence(numbers.stream().sorted().toList(), range(0, 30), "the messages");
    }

    /** A time later than that of any message so far. */
    private static long freshMillisecond() throws Exception {
        long previous = System.currentTimeMillis();
        waitUntil(() -> System.currentTimeMillis() > previous, "the clock to tick");
        return previous + 1;
    }
}
