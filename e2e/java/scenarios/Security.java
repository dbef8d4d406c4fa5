package scenarios;

import static common.Checks.expectEqual;
import static common.Checks.expectRefusal;
import static common.Checks.waitUntil;
import static harness.Numbered.numberOf;
import static harness.Numbered.payloadOf;
import static harness.Numbered.receiveOne;

import common.Scenario;
import harness.Server;
import harness.Stage;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.pulsar.client.admin.PulsarAdmin;
import org.apache.pulsar.client.api.AuthenticationFactory;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.common.policies.data.AuthAction;
import org.apache.pulsar.common.policies.data.TenantInfo;

/** TLS, tokens and permissions. */
public final class Security {
    private static final String NAMESPACE = "shop/eu";
    private static final String TOPIC = "persistent://shop/eu/orders";
    private static final int HOUR = 3600;
    private static final int SHORT_LIFE_SECONDS = 4;

    private Security() {}

    @Scenario("over TLS, a tenant's admin grants and revokes, and a token gets just what is granted")
    public static void permissions(Stage stage) throws Exception {
        Server server = stage.server();
        String authority = server.secure();
        TenantInfo tenant = TenantInfo.builder().adminRoles(Set.of("boss")).build();
        admin(stage, authority, "root").tenants().createTenant("shop", tenant);
        PulsarAdmin boss = admin(stage, authority, "boss");
        expectRefusal(() -> boss.namespaces().getNamespaces("public"), "not an admin of the tenant public");
        boss.namespaces().createNamespace(NAMESPACE);
        boss.topics().createPartitionedTopic(TOPIC, 2);
        boss.namespaces().grantPermissionOnNamespace(NAMESPACE, "app", EnumSet.of(AuthAction.consume));
        boss.topics().grantPermission(TOPIC, "app", EnumSet.of(AuthAction.produce, AuthAction.functions));
        var onNamespace = Map.of("app", Set.of(AuthAction.consume));
        expectEqual(boss.namespaces().getPermissions(NAMESPACE), onNamespace, "the namespace's permissions");
        var policies = boss.namespaces().getPolicies(NAMESPACE).auth_policies;
        expectEqual(policies.getNamespaceAuthentication(), onNamespace, "the permissions among its policies");
        var onTopic = Map.of("app", Set.of(AuthAction.consume, AuthAction.produce));
        expectEqual(boss.topics().getPermissions(TOPIC), onTopic, "the topic's permissions");

        PulsarClient app = client(stage, server.pulsarUrl(), authority, () -> server.token("app", HOUR));
        Consumer<byte[]> consumer =
                app.newConsumer().topicsPattern(NAMESPACE + "/.*").subscriptionName("s").subscribe();
        PulsarClient throughHttps = client(stage, server.httpUrl(), authority, () -> server.token("app", HOUR));
        Producer<byte[]> producer = throughHttps.newProducer().topic(TOPIC).create();
        producer.send(payloadOf(1));
        expectEqual(numberOf(receiveOne(consumer)), 1, "the message");
        expectRefusal(() -> app.newProducer().topic(TOPIC + "-too").create(), "has no grant to produce");

        boss.topics().revokePermissions(TOPIC, "app");
        waitUntil(() -> !producer.isConnected(), "the producer to be closed");
        boss.namespaces().revokePermissionsOnNamespace(NAMESPACE, "app");
        waitUntil(() -> !consumer.isConnected(), "the consumer to be closed");

        for (var bad : List.of(Map.entry(server.token("root", -5), "expired"), Map.entry("a.b.c", "not a JSON"))) {
            PulsarClient refused = client(stage, server.pulsarUrl(), authority, bad::getKey);
            expectRefusal(() -> refused.newProducer().topic(TOPIC).create(), bad.getValue());
        }
    }

    @Scenario("a client whose tokens are short-lived keeps its connection")
    public static void renewal(Stage stage) throws Exception {
        Server server = stage.server();
        String authority = server.secure();
        Supplier<String> briefTokens = () -> server.token("root", SHORT_LIFE_SECONDS);
        PulsarClient client = client(stage, server.pulsarUrl(), authority, briefTokens);
        Producer<byte[]> producer = client.newProducer().topic(stage.topic()).create();
        Thread.sleep(2000L * SHORT_LIFE_SECONDS);
        producer.send(payloadOf(1));
        expectEqual(producer.getLastDisconnectedTimestamp(), 0L, "when it was last disconnected");
    }

    private static PulsarClient client(Stage stage, String url, String authority, Supplier<String> token)
            throws PulsarClientException {
        return stage.newClient(PulsarClient.builder()
                .serviceUrl(url)
                .tlsTrustCertsFilePath(authority)
                .enableTlsHostnameVerification(true)
                .authentication(AuthenticationFactory.token(token)));
    }

    private static PulsarAdmin admin(Stage stage, String authority, String role) throws PulsarClientException {
        return stage.newAdmin(PulsarAdmin.builder()
                .tlsTrustCertsFilePath(authority)
                .enableTlsHostnameVerification(true)
                .authentication(AuthenticationFactory.token(stage.server().token(role, HOUR))));
    }
}
