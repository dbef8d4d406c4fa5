"""The life of a subscription: where it starts, who may join, how much is sent ahead, and its end."""

import pulsar
from pulsar import ConsumerType, InitialPosition

from harness.checks import expect_error, expect_sequence
from harness.numbered import number_of, receive, receive_numbers, receive_one
from harness.scenario import scenario


@scenario()
def each_subscription_keeps_its_own_starting_place_through_a_crash(stage):
    stage.publish(range(5))
    stage.subscribe(name="early").close()
    stage.subscribe(name="late", initial_position=InitialPosition.Latest).close()
    stage.crash()
    stage.publish(range(5, 10))

    # The initial position counts only for a new subscription.
    early = stage.subscribe(name="early", initial_position=InitialPosition.Latest)
    late = stage.subscribe(name="late", initial_position=InitialPosition.Earliest)
    expect_sequence(stage.rest_of(early), range(10), "the early subscription")
    expect_sequence(stage.rest_of(late), range(5, 10), "the late subscription")


@scenario()
def the_type_can_change_only_while_there_are_no_consumers(stage):
    stage.publish(range(4))
    shared = stage.subscribe(ConsumerType.Shared)
    for kind in [ConsumerType.Exclusive, ConsumerType.Failover, ConsumerType.KeyShared]:
        with expect_error(pulsar.ConsumerBusy):
            stage.subscribe(kind)
    shared.acknowledge(receive(shared, 2)[1])
    shared.close()
    expect_sequence(stage.rest_of(stage.subscribe(ConsumerType.Failover)), [0, 2, 3], "the backlog")


@scenario()
def a_consumer_is_sent_no_more_than_its_queue_holds(stage):
    stage.publish(range(100))
    idle = stage.subscribe(ConsumerType.Shared, receiver_queue_size=10)
    # Taking one message earns no new permits, but proves that the first ten have been granted.
    held = [number_of(receive_one(idle))]
    busy = stage.subscribe(ConsumerType.Shared)
    expect_sequence(receive_numbers(busy, 90), range(10, 100), "what went past the idle consumer")
    expect_sequence(held + receive_numbers(idle, 9), range(10), "what the idle consumer had queued")


@scenario()
def consumers_with_no_queue_get_one_message_for_each_receive(stage):
    stage.publish(range(20))
    consumers = [stage.subscribe(ConsumerType.Shared, receiver_queue_size=0) for _ in range(2)]
    takers = stage.random.choices(consumers, k=20)
    # With no queue, the client does not allow a timeout.
    expect_sequence((number_of(taker.receive()) for taker in takers), range(20), "the messages")


@scenario()
def unsubscribing_needs_the_only_consumer_and_is_for_good(stage):
    stage.publish(range(5))
    first, second = (stage.subscribe(ConsumerType.Shared) for _ in range(2))
    with expect_error(pulsar.ConsumerBusy):
        first.unsubscribe()
    second.close()
    first.unsubscribe()
    stage.crash()

    fresh = stage.subscribe(initial_position=InitialPosition.Latest)
    expect_sequence(stage.rest_of(fresh), [], "the backlog of a new subscription of the same name")
