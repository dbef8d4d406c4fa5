package kafkasuite.harness;

import static common.Checks.waitUntil;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;

/** A consumer in the stage's group, which commits what it reads and notes what is taken from it. */
public final class Member implements ConsumerRebalanceListener {
    private final KafkaConsumer<String, String> consumer;
    private final List<String> values = new ArrayList<>();
    private final List<String> uncommitted = new ArrayList<>();
    private int revoked;

    public Member(Stage stage, Map<String, Object> settings) {
        Map<String, Object> all = new HashMap<>(settings);
        all.put("group.id", stage.group());
        consumer = stage.consumer(all);
        consumer.subscribe(List.of(stage.topic()), this);
    }

    /** Has them all poll until the condition holds. */
    public static void pollUntil(List<Member> members, Callable<Boolean> condition, String what) throws Exception {
        waitUntil(() -> {
            members.forEach(Member::poll);
            return condition.call();
        }, what);
    }

    public static void awaitShares(int partitionsEach, Member... members) throws Exception {
        pollUntil(
                List.of(members),
                () -> Stream.of(members).allMatch(member -> member.partitions().size() == partitionsEach),
                "each member to have " + partitionsEach + " partitions");
    }

    public Set<TopicPartition> partitions() {
        return consumer.assignment();
    }

    /** Those that it has committed. */
    public List<String> values() {
        return values;
    }

    /** How many times a partition has been taken from it. */
    public int revoked() {
        return revoked;
    }

    public void close() {
        consumer.close();
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        revoked += partitions.size();
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {}

    private void poll() {
        consumer.poll(Records.POLL).forEach(record -> uncommitted.add(record.value()));
        if (uncommitted.isEmpty()) {
            return;
        }
        try {
            consumer.commitSync();
        } catch (RebalanceInProgressException later) {
            // A cooperative member reads on through a rebalance, and can commit once that is over.
            return;
        }
        values.addAll(uncommitted);
        uncommitted.clear();
    }
}
