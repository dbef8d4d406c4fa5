package harness;

import static common.Checks.expectEqual;

import java.util.Set;
import org.apache.pulsar.client.admin.PulsarAdmin;
import org.apache.pulsar.client.admin.PulsarAdminException;
import org.apache.pulsar.common.policies.data.TenantInfo;

/** What scenarios with the official admin client share. */
public final class Admins {
    private Admins() {}

    /** A call that returns nothing. */
    public interface Call {
        void run() throws PulsarAdminException;
    }

    /** Makes a tenant and a namespace that are the scenario's own, and returns the name of the namespace. */
    public static String newNamespace(Stage stage, PulsarAdmin admin) throws PulsarAdminException {
        Set<String> clusters = Set.copyOf(admin.clusters().getClusters());
        admin.tenants().createTenant(stage.topic(), TenantInfo.builder().allowedClusters(clusters).build());
        admin.namespaces().createNamespace(stage.topic() + "/own");
        return stage.topic() + "/own";
    }

    /** The client chooses its exception by the status. */
    public static void expectStatus(int status, Call call, String what) {
        try {
            call.run();
        } catch (PulsarAdminException refusal) {
            expectEqual(refusal.getStatusCode(), status, "the status for " + what + " (" + refusal.getMessage() + ")");
            return;
        }
        throw new AssertionError("it succeeded: " + what);
    }
}
