package kafkasuite.scenarios;

import static common.Checks.expectEqual;
import static common.Checks.expectFailure;
import static common.Checks.waitUntil;
import static kafkasuite.harness.Records.metric;
import static kafkasuite.harness.Records.take;

import common.Scenario;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import kafkasuite.harness.Logins;
import kafkasuite.harness.Member;
import kafkasuite.harness.Stage;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;

/** TLS, with tokens over SASL. */
public final class Security {
    private static final String GRANTED = "app";
    private static final String OTHER_NAMESPACE = "public/other";
    private static final int HOUR = 3600;

    private Security() {}

    @Scenario("PLAIN's user name and OAUTHBEARER's extension choose the namespace")
    public static void namespaces(Stage stage) throws Exception {
        stage.useSecureServer();
        String token = stage.control().token(GRANTED, HOUR);
        stage.publish(List.of("in default"), 1, Logins.plain("token", token));
        stage.publish(List.of("in other"), 1, Logins.plain(OTHER_NAMESPACE, token));
        expectEqual(readInGroup(stage, Logins.bearer("public/default", token)), List.of("in default"), "the records");
        expectEqual(readInGroup(stage, Logins.bearer(OTHER_NAMESPACE, token)), List.of("in other"), "the records");
    }

    @Scenario("a connection signs in again before its token ends")
    public static void reauthentication(Stage stage) throws Exception {
        stage.useSecureServer();
        KafkaProducer<String, String> producer = stage.producer(Logins.plainWithBriefTokens(stage.control(), GRANTED));
        var record = new ProducerRecord<String, String>(stage.topic(), "");
        AtomicInteger sent = new AtomicInteger();
        waitUntil(() -> {
            boolean hasSignedInAgain = metric(producer, "successful-reauthentication-total") > 0;
            expectEqual(producer.send(record).get().offset(), (long) sent.getAndIncrement(), "the offset");
            Thread.sleep(50);
            return hasSignedInAgain;
        }, "a second sign-in");
        expectEqual(metric(producer, "failed-reauthentication-total"), 0.0, "the sign-ins that failed");
    }

    @Scenario("a token that is false or has ended is refused under both mechanisms")
    public static void badTokens(Stage stage) {
        stage.useSecureServer();
        for (String token : List.of("nonsense", stage.control().token(GRANTED, -HOUR))) {
            for (var login : List.of(Logins.plain("token", token), Logins.bearer("public/default", token))) {
                Admin admin = stage.admin(login);
                expectFailure(SaslAuthenticationException.class, () -> admin.listTopics().names().get());
                admin.close(Duration.ZERO);
            }
        }
    }

    @Scenario("a role with no grant can neither write nor read")
    public static void noGrant(Stage stage) throws Exception {
        stage.useSecureServer();
        stage.publish(List.of("secret"), 1, Logins.plain("token", stage.control().token(GRANTED, HOUR)));
        Map<String, Object> stranger = Logins.plain("token", stage.control().token("stranger", HOUR));
        expectFailure(AuthorizationException.class, () -> stage.publish(List.of("graffiti"), 1, stranger));
        expectFailure(TopicAuthorizationException.class, () -> take(stage.reader(stranger), 1));
    }

    private static List<String> readInGroup(Stage stage, Map<String, Object> login) throws Exception {
        Member member = new Member(stage, login);
        Member.pollUntil(List.of(member), () -> !member.values().isEmpty(), "a record");
        return member.values();
    }
}
