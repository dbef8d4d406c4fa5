package scenarios;

import static common.Checks.expect;
import static common.Checks.expectEqual;
import static harness.Admins.expectStatus;
import static harness.Admins.newNamespace;
import static harness.Numbered.numberOf;
import static harness.Numbered.payloadOf;
import static harness.Numbered.receiveOne;

import common.Scenario;
import harness.Stage;
import java.util.List;
import java.util.Set;
import org.apache.pulsar.client.admin.ListNamespaceTopicsOptions;
import org.apache.pulsar.client.admin.Mode;
import org.apache.pulsar.client.admin.PulsarAdmin;
import org.apache.pulsar.client.admin.Topics;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.common.policies.data.ClusterData;
import org.apache.pulsar.common.policies.data.TenantInfo;

/** Clusters, tenants, namespaces and topics, through the admin client. */
public final class AdminCatalog {
    private AdminCatalog() {}

    @Scenario("tenants and namespaces outlive a kill, and are deleted only when empty or by force")
    public static void tenants(Stage stage) throws Exception {
        PulsarAdmin admin = stage.newAdmin();
        String cluster = describesItself(stage, admin);
        String tenant = stage.topic();
        TenantInfo.Builder info = TenantInfo.builder().allowedClusters(Set.of(cluster));
        admin.tenants().createTenant(tenant, info.adminRoles(Set.of("first")).build());
        admin.tenants().updateTenant(tenant, info.adminRoles(Set.of("second")).build());
        admin.namespaces().createNamespace(tenant + "/bundled", 4);
        admin.namespaces().createNamespace(tenant + "/placed", Set.of(cluster));
        admin.topics().createNonPartitionedTopic(tenant + "/bundled/kept");
        stage.crash();

        expectEqual(admin.tenants().getTenantInfo(tenant), info.build(), "the tenant");
        expectEqual(Set.copyOf(admin.namespaces().getNamespaces(tenant)),
                Set.of(tenant + "/bundled", tenant + "/placed"), "its namespaces");
        expectEqual(admin.namespaces().getBundles(tenant + "/bundled").getBoundaries(),
                List.of("0x00000000", "0x40000000", "0x80000000", "0xc0000000", "0xffffffff"), "the bundles");
        expectEqual(admin.namespaces().getNamespaceReplicationClusters(tenant + "/placed"), List.of(cluster),
                "the clusters");
        expectStatus(409, () -> admin.tenants().createTenant(tenant, info.build()), "the tenant again");
        expectStatus(409, () -> admin.namespaces().createNamespace(tenant + "/placed"), "the namespace again");
        expectStatus(404, () -> admin.namespaces().createNamespace("nobody/one"), "a namespace of no tenant");
        TenantInfo elsewhere = TenantInfo.builder().allowedClusters(Set.of("elsewhere")).build();
        expectStatus(412, () -> admin.tenants().createTenant("misplaced", elsewhere), "an unknown cluster");
        expectStatus(409, () -> admin.tenants().deleteTenant(tenant), "a tenant with namespaces");
        expectStatus(409, () -> admin.namespaces().deleteNamespace(tenant + "/bundled"), "a namespace with topics");

        admin.namespaces().deleteNamespace(tenant + "/bundled", true);
        admin.namespaces().deleteNamespace(tenant + "/placed");
        admin.tenants().deleteTenant(tenant);
        expect(!admin.tenants().getTenants().contains(tenant), "the tenant is still listed");
        expectStatus(404, () -> admin.tenants().getTenantInfo(tenant), "a deleted tenant");
    }

    @Scenario("topics of both domains are created, listed, grown and deleted, whatever their names")
    public static void topics(Stage stage) throws Exception {
        PulsarAdmin admin = stage.newAdmin();
        Topics topics = admin.topics();
        String namespace = newNamespace(stage, admin);
        String plain = "persistent://" + namespace + "/a b+c%2F é";
        String wide = "persistent://" + namespace + "/wide";
        String fleeting = "non-persistent://" + namespace + "/fleeting";
        topics.createNonPartitionedTopic(plain);
        topics.createPartitionedTopic(wide, 1);
        topics.createPartitionedTopic(fleeting, 1);
        topics.createSubscription(wide, "early", MessageId.latest);
        topics.updatePartitionedTopic(wide, 2);
        topics.createMissedPartitions(wide);
        stage.crash();

        expectEqual(topics.getPartitionedTopicMetadata(wide).partitions, 2, "the partitions");
        expectEqual(topics.getSubscriptions(wide + "-partition-1"), List.of("early"), "the new one's subscriptions");
        expectEqual(Set.copyOf(topics.getPartitionedTopicList(namespace)), Set.of(wide, fleeting), "the partitioned");
        expectEqual(admin.lookups().lookupTopic(plain), stage.server().pulsarUrl(), "the owner");
        expectStatus(409, () -> topics.createPartitionedTopic(plain, 2), "a name that is taken");
        expectStatus(422, () -> topics.updatePartitionedTopic(wide, 1), "shrinking");
        expectStatus(409, () -> topics.updatePartitionedTopic(plain, 2), "growing a plain topic");
        expectStatus(409, () -> topics.delete(wide), "deleting a partitioned topic as a plain one");

        var consumer = stage.client().newConsumer().topic(plain, fleeting).subscriptionName("s").subscribe();
        Set<String> stored = Set.of(plain, wide + "-partition-0", wide + "-partition-1");
        expectEqual(Set.copyOf(admin.namespaces().getTopics(namespace)), stored, "the persistent topics");
        var others = ListNamespaceTopicsOptions.builder().mode(Mode.NON_PERSISTENT).build();
        expectEqual(admin.namespaces().getTopics(namespace, others), List.of(fleeting + "-partition-0"), "the others");
        expectEqual(topics.getList(namespace).size(), 4, "all topics");
        try (var producer = stage.client().newProducer().topic(fleeting).producerName("passing").create()) {
            producer.send(payloadOf(1));
            expectEqual(numberOf(receiveOne(consumer)), 1, "the message");
            var stats = topics.getStats(fleeting + "-partition-0");
            expectEqual(stats.getPublishers().get(0).getProducerName(), "passing", "the producer");
            expectEqual(topics.getPartitionedStats(fleeting, true).getSubscriptions().keySet(), Set.of("s"),
                    "the subscriptions");
        }
        expectStatus(405, () -> topics.getLastMessageId(fleeting + "-partition-0"), "a non-persistent topic's last id");
        expectStatus(412, () -> topics.delete(plain), "deleting a topic in use");

        admin.namespaces().unload(namespace);
        topics.unload(plain);
        consumer.close();
        topics.delete(plain, true);
        topics.deletePartitionedTopic(wide);
        topics.deletePartitionedTopic(fleeting, true);
        expectEqual(topics.getList(namespace), List.of(), "the topics that are left");
        expectStatus(404, () -> topics.delete(plain), "deleting it again");
    }

    /** Returns the name of the cluster. */
    private static String describesItself(Stage stage, PulsarAdmin admin) throws Exception {
        String cluster = admin.clusters().getClusters().get(0);
        ClusterData data = admin.clusters().getCluster(cluster);
        expectEqual(data.getBrokerServiceUrl(), stage.server().pulsarUrl(), "the service URL");
        expectStatus(409, () -> admin.clusters().createCluster(cluster, data), "the cluster again");
        expectStatus(404, () -> admin.clusters().getCluster("elsewhere"), "another cluster");
        admin.brokers().healthcheck();
        expectEqual(admin.brokers().getActiveBrokers(cluster).size(), 1, "the brokers");
        expectEqual(admin.brokers().getActiveBrokers().size(), 1, "the brokers, with no cluster named");
        expect(admin.brokers().getVersion().matches("\\d+\\.\\d+\\.\\d+.*"), "the version is not one");
        return cluster;
    }
}
