package kafkasuite.scenarios;

import static common.Checks.expectEqual;
import static common.Checks.expectPrinted;
import static common.Checks.waitUntil;
import static kafkasuite.harness.Records.numbers;

import common.Scenario;
import java.util.List;
import java.util.Map;
import kafkasuite.harness.Member;
import kafkasuite.harness.Stage;

/** Groups, as Varve's own command, API and metrics show them. */
public final class Watching {
    private Watching() {}

    @Scenario("a classic group shows beside a subscription with its lag, and the command resets it")
    public static void classic(Stage stage) throws Exception {
        watch(stage, "classic");
    }

    @Scenario("a KIP-848 group shows beside a subscription with its lag, and the command resets it")
    public static void consumer(Stage stage) throws Exception {
        watch(stage, "consumer");
    }

    private static void watch(Stage stage, String protocol) throws Exception {
        String topic = stage.topic();
        String group = stage.group();
        Map<String, Object> settings = Map.of("group.protocol", protocol, "client.id", "the-member");
        stage.publish(numbers(0, 10), 1);
        stage.varve("subscription create " + topic + " pulsar-side --from earliest");
        Member member = new Member(stage, settings);
        Member.pollUntil(List.of(member), () -> member.values().size() >= 10, "the records");
        stage.publish(numbers(10, 13), 1);

        String listing = stage.varve("subscription list " + topic);
        expectPrinted(listing, "^pulsar-side .* 13 ");
        expectPrinted(listing, "^" + group + " +" + protocol + " +Stable +1 +3$");
        expectPrinted(stage.varve("group show " + group), " the-member +127\\.0\\.0\\.1 +1$");
        expectPrinted(stage.get("/api/v1/namespaces/public/default/groups/" + group), "\"lag\":3\\b");
        String labels = "{topic=\"persistent://public/default/%s\",group=\"%s\"}".formatted(topic, group);
        List<String> gauges =
                List.of("varve_group_lag_messages" + labels + " 3", "varve_group_members" + labels + " 1");
        waitUntil(() -> stage.get("/metrics").lines().toList().containsAll(gauges), "the metrics " + gauges);

        member.close();
        stage.varve("group reset " + group + " --to 8 --topic " + topic);
        Member next = new Member(stage, settings);
        Member.pollUntil(List.of(next), () -> next.values().size() >= 5, "the records after the reset");
        expectEqual(next.values(), numbers(8, 13), "the records after the reset");
    }
}
