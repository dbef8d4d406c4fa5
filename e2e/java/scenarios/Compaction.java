package scenarios;

import static common.Checks.expectEqual;
import static common.Checks.waitUntil;
import static harness.Admins.newNamespace;
import static org.apache.pulsar.client.admin.LongRunningProcessStatus.Status.NOT_RUN;
import static org.apache.pulsar.client.admin.LongRunningProcessStatus.Status.SUCCESS;

import common.Scenario;
import harness.Stage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.admin.PulsarAdmin;
import org.apache.pulsar.client.api.CompressionType;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Schema;

/** Pulsar's compaction, through the admin client, readers and table views. */
public final class Compaction {
    private Compaction() {}

    @Scenario("on request and at a threshold, readers that ask get each key's latest message under its old id")
    public static void onRequestAndAtThreshold(Stage stage) throws Exception {
        PulsarAdmin admin = stage.newAdmin();
        String namespace = newNamespace(stage, admin);
        // A table view takes any other form of the name for a topic that is not persistent.
        String topic = "persistent://" + namespace + "/prices";
        publish(stage, topic, "a:1", "b:1", "c:1", "a:2", "d:1", "c:");
        publish(stage, topic, "d:");
        List<String> written = read(stage, topic, false);
        expectEqual(admin.topics().compactionStatus(topic).status, NOT_RUN, "the status before");
        admin.topics().triggerCompaction(topic);
        waitUntil(() -> admin.topics().compactionStatus(topic).status == SUCCESS, "the compaction");
        expectEqual(read(stage, topic, true), List.of(written.get(1), written.get(3)), "what is read compacted");
        expectEqual(read(stage, topic, false), written, "what is read otherwise");

        admin.namespaces().setCompactionThreshold(namespace, 1);
        expectEqual(admin.namespaces().getCompactionThreshold(namespace), 1L, "the threshold");
        publish(stage, topic, "b:2", "b:3");
        waitUntil(() -> read(stage, topic, true).size() == 2, "the threshold to take effect");
        try (var table = stage.client().newTableView(Schema.STRING).topic(topic).create()) {
            expectEqual(table.entrySet(), Map.of("a", "2", "b", "3").entrySet(), "the table");
        }
    }

    /** In one batch. An empty value deletes its key. */
    private static void publish(Stage stage, String topic, String... rows) throws Exception {
        var producers = stage.client().newProducer(Schema.STRING).topic(topic).compressionType(CompressionType.LZ4);
        try (var producer = producers.batchingMaxPublishDelay(1, TimeUnit.MINUTES).create()) {
            for (String row : rows) {
                producer.newMessage().key(row.substring(0, 1)).value(row.substring(2)).sendAsync();
            }
            producer.flush();
        }
    }

    private static List<String> read(Stage stage, String topic, boolean compacted) throws Exception {
        var readers = stage.client().newReader(Schema.STRING).topic(topic).startMessageId(MessageId.earliest);
        List<String> rows = new ArrayList<>();
        try (var reader = readers.readCompacted(compacted).create()) {
            while (reader.hasMessageAvailable()) {
                Message<String> message = reader.readNext();
                rows.add(message.getMessageId() + " " + message.getKey() + ":" + message.getValue());
            }
        }
        return rows;
    }
}
