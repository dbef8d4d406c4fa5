package scenarios;

import static common.Checks.expect;
import static common.Checks.expectEqual;
import static common.Checks.waitUntil;
import static harness.Admins.expectStatus;
import static harness.Admins.newNamespace;
import static org.apache.pulsar.client.admin.LongRunningProcessStatus.Status.NOT_RUN;
import static org.apache.pulsar.client.admin.LongRunningProcessStatus.Status.SUCCESS;

import common.Scenario;
import harness.Stage;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.admin.Namespaces;
import org.apache.pulsar.client.admin.PulsarAdmin;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.common.policies.data.OffloadPolicies;

/** Pulsar's offload routes, through the admin client. */
public final class Offloading {
    private static final int COUNT = 50;

    private Offloading() {}

    @Scenario("an offload is asked for and awaited, and its messages are read after a kill")
    public static void onRequest(Stage stage) throws Exception {
        PulsarAdmin admin = stage.newAdmin();
        String namespace = newNamespace(stage, admin);
        String topic = namespace + "/orders";
        admin.namespaces().setOffloadDeleteLag(namespace, 0, TimeUnit.SECONDS);
        MessageId last = MessageId.earliest;
        try (var producer = stage.client().newProducer(Schema.INT32).topic(topic).enableBatching(false).create()) {
            for (int number = 0; number < COUNT; number++) {
                last = producer.send(number);
            }
        }
        admin.topics().unload(topic);
        expectEqual(admin.topics().offloadStatus(topic).getStatus(), NOT_RUN, "the status before");
        admin.topics().triggerOffload(topic, MessageId.latest);
        waitUntil(() -> admin.topics().offloadStatus(topic).getStatus() == SUCCESS, "the offload");
        MessageId next = admin.topics().offloadStatus(topic).getFirstUnoffloadedMessage();
        expect(next.compareTo(last) > 0, "the offload ends at " + next + ", and not after " + last);
        stage.crash();

        var readers = stage.client().newReader(Schema.INT32).topic(topic).startMessageId(MessageId.earliest);
        try (var reader = readers.create()) {
            for (int number = 0; number < COUNT; number++) {
                expectEqual(reader.readNext().getValue(), number, "a message");
            }
        }
    }

    @Scenario("offload thresholds and policies are set, shown and removed, and another bucket is refused")
    public static void policies(Stage stage) throws Exception {
        PulsarAdmin admin = stage.newAdmin();
        Namespaces namespaces = admin.namespaces();
        String name = newNamespace(stage, admin);
        expectEqual(amountsOf(namespaces, name), Arrays.asList(-1L, -1L, null), "a new namespace's");
        namespaces.setOffloadThreshold(name, 1_000_000);
        namespaces.setOffloadThresholdInSeconds(name, 600);
        namespaces.setOffloadDeleteLag(name, 1, TimeUnit.HOURS);
        namespaces.createNamespace(name + "-copy", namespaces.getPolicies(name));
        for (String each : List.of(name, name + "-copy")) {
            expectEqual(amountsOf(namespaces, each), List.of(1_000_000L, 600L, 3_600_000L), "those of " + each);
        }
        // The command line sends both thresholds, with -1 for the one that it was not given.
        for (long bytes : List.of(0L, 2_000_000L, -1L)) {
            namespaces.setOffloadThreshold(name, bytes);
            namespaces.setOffloadThresholdInSeconds(name, -1);
            expectEqual(namespaces.getOffloadThreshold(name), bytes, "a size with no time");
        }
        namespaces.removeOffloadPolicies(name);
        expectEqual(amountsOf(namespaces, name), Arrays.asList(-1L, -1L, null), "those that are left");

        String topic = name + "/orders";
        admin.topics().createNonPartitionedTopic(topic);
        var wanted = OffloadPolicies.builder().managedLedgerOffloadThresholdInBytes(0L)
                .managedLedgerOffloadDeletionLagInMillis(5000L);
        admin.topicPolicies().setOffloadPolicies(topic, wanted.build());
        OffloadPolicies shown = admin.topicPolicies().getOffloadPolicies(topic);
        expectEqual(List.of(shown.getManagedLedgerOffloadThresholdInBytes(),
                shown.getManagedLedgerOffloadDeletionLagInMillis()), List.of(0L, 5000L), "the topic's");
        OffloadPolicies elsewhere = wanted.s3ManagedLedgerOffloadBucket("elsewhere").build();
        expectStatus(412, () -> namespaces.setOffloadPolicies(name, elsewhere), "another bucket");
        admin.topicPolicies().removeOffloadPolicies(topic);
        expectEqual(admin.topicPolicies().getOffloadPolicies(topic), null, "the topic's, once removed");
    }

    private static List<Long> amountsOf(Namespaces namespaces, String name) throws Exception {
        return Arrays.asList(namespaces.getOffloadThreshold(name), namespaces.getOffloadThresholdInSeconds(name),
                namespaces.getOffloadDeleteLagMs(name));
    }
}
