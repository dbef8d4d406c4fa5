package kafkasuite.scenarios;

import static common.Checks.expectFailure;
import static common.Checks.expectRefusal;
import static common.Checks.waitUntil;

import common.Scenario;
import java.util.List;
import java.util.Map;
import kafkasuite.harness.Records;
import kafkasuite.harness.Stage;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.serialization.StringDeserializer;

/** What Varve lacks fails with an error that the client does not retry, and so not with a timeout. */
public final class Refusals {
    private Refusals() {}

    @Scenario("transactions")
    public static void transactions(Stage stage) {
        KafkaProducer<String, String> producer = stage.producer(Map.of("transactional.id", "ledger"));
        expectRefusal(producer::initTransactions, "Varve does not support transactions");
    }

    @Scenario("share groups")
    public static void shareGroups(Stage stage) throws Exception {
        stage.createTopic(1);
        Map<String, Object> settings = stage.withCommon(Map.of("group.id", stage.group()));
        try (var consumer = new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(stage.topic()));
            // The client reports this failure only as a poll begins.
            expectFailure(
                    UnsupportedVersionException.class,
                    () -> waitUntil(() -> !consumer.poll(Records.POLL).isEmpty(), "the refusal"));
        }
    }

    @Scenario("access control lists")
    public static void acls(Stage stage) {
        AclBindingFilter everything = AclBindingFilter.ANY;
        expectFailure(UnsupportedVersionException.class, () -> stage.admin().describeAcls(everything).values().get());
    }
}
