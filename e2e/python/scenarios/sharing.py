"""100,000 messages through each type of subscription, shared out as Pulsar documents."""

from itertools import chain

import pulsar
from pulsar import BatchingType, ConsumerType

from harness.checks import expect_each_once, expect_error, expect_sequence, wait_until
from harness.numbered import SENTINEL, number_of, receive, receive_numbers, receive_until_sentinel
from harness.scenario import scenario

MESSAGES = 100_000
KEYS = 200


def share_out(stage, kind, names, **publishing):
    """Publishes to consumers that acknowledge as they go, and returns what each of them got."""
    shares = {name: [] for name in names}

    def listen(consumer, message):
        consumer.acknowledge(message)
        shares[consumer.consumer_name()].append(number_of(message))

    consumers = [stage.subscribe(kind, consumer_name=name, message_listener=listen) for name in names]
    stage.publish(range(MESSAGES), **publishing)
    wait_until(lambda: sum(map(len, shares.values())) >= MESSAGES, "every message to be acknowledged")
    # Failover may hand a partition's last messages over as consumers close one by one.
    final_shares = {name: share.copy() for name, share in shares.items()}
    for consumer in consumers:
        consumer.close()
    return final_shares


def expect_fair(shares):
    sizes = {name: len(share) for name, share in shares.items()}
    assert min(sizes.values()) > MESSAGES / len(shares) / 3, f"the shares are lopsided: {sizes}"


@scenario()
def exclusive_gives_100000_in_order_to_one_consumer_and_refuses_another(stage):
    consumer = stage.subscribe()
    with expect_error(pulsar.ConsumerBusy):
        stage.subscribe()
    stage.publish(range(MESSAGES))
    messages = receive(consumer, MESSAGES)
    expect_sequence(map(number_of, messages), range(MESSAGES), "the messages")
    consumer.acknowledge_cumulative(messages[-1])
    consumer.close()
    stage.expect_no_backlog()


@scenario()
def failover_hands_100000_over_at_the_first_unacknowledged_message(stage):
    active, standby = (stage.subscribe(ConsumerType.Failover, consumer_name=name) for name in "ab")
    stage.publish(range(MESSAGES), batch=100)
    messages = receive(active, MESSAGES // 2)
    expect_sequence(map(number_of, messages), range(MESSAGES // 2), "what the active consumer got")

    handover = 100 * stage.random.randrange(1, MESSAGES // 200)
    active.acknowledge_cumulative(messages[handover - 1])
    active.close()
    # Anything sent to the standby while it stood by would come first here.
    expect_sequence(stage.rest_of(standby), range(handover, MESSAGES), "what the standby got")


@scenario()
def failover_spreads_100000_over_partitions_by_consumer_name(stage):
    partitions = 4
    stage.server.create_partitioned_topic(stage.topic, partitions)
    by_number = {"message_router": lambda message, count: number_of(message) % count}
    shares = share_out(stage, ConsumerType.Failover, ["c", "a", "b"], batch=100, **by_number)

    for partition, owner in enumerate("abca"):
        for name, share in shares.items():
            expected = range(partition, MESSAGES, partitions) if name == owner else []
            got = (number for number in share if number % partitions == partition)
            expect_sequence(got, expected, f"what {name} got of partition {partition}")


@scenario()
def failover_moves_a_partition_when_its_consumer_leaves(stage):
    stage.server.create_partitioned_topic(stage.topic, 2)
    second_partition = f"{stage.topic}-partition-1"
    leaver, stayer = (stage.subscribe(ConsumerType.Failover, consumer_name=name) for name in "ba")
    stage.publish(range(10), topic=second_partition)
    for message in receive(leaver, 10)[:4]:
        leaver.acknowledge(message)
    leaver.close()
    stage.publish([SENTINEL], topic=second_partition)
    expect_sequence(receive_until_sentinel(stayer), range(4, 10), "what the other consumer took over")


@scenario()
def shared_gives_each_of_100000_to_exactly_one_consumer(stage):
    shares = share_out(stage, ConsumerType.Shared, ["a", "b", "c"], batch=20)
    expect_each_once(chain(*shares.values()), range(MESSAGES), "the messages")
    expect_fair(shares)
    stage.expect_no_backlog(ConsumerType.Shared)


@scenario()
def shared_gives_the_others_what_a_leaver_had_not_acknowledged(stage):
    stage.publish(range(10))
    leaver = stage.subscribe(ConsumerType.Shared)
    for message in receive(leaver, 10)[::2]:
        leaver.acknowledge(message)
    stayer = stage.subscribe(ConsumerType.Shared)
    leaver.close()
    expect_sequence(receive_numbers(stayer, 5), range(1, 10, 2), "what came again")
    expect_sequence(stage.rest_of(stayer), [], "what came after that")


@scenario()
def key_shared_keeps_each_key_of_100000_at_one_consumer_in_order(stage):
    keyed = {"key_of": lambda number: f"key-{number % KEYS}", "batching_type": BatchingType.KeyBased}
    shares = share_out(stage, ConsumerType.KeyShared, ["a", "b", "c"], batch=1000, **keyed)

    expect_each_once(chain(*shares.values()), range(MESSAGES), "the messages")
    for name, share in shares.items():
        for key in {number % KEYS for number in share}:
            got = (number for number in share if number % KEYS == key)
            expect_sequence(got, range(key, MESSAGES, KEYS), f"what {name} got of key {key}")
    expect_fair(shares)
    stage.expect_no_backlog(ConsumerType.KeyShared)
