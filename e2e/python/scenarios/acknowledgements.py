"""Acknowledgements outlive a kill -9.

This client cannot ask for receipts. Its `close` gives the same promise: it returns once they are durable.
"""

from pulsar import ConsumerType

from harness.checks import expect_each_once, expect_sequence
from harness.numbered import number_of, receive, receive_one
from harness.scenario import BATCHED_OR_NOT, scenario

MESSAGES = 200_000


@scenario()
def of_200000_on_a_shared_subscription_exactly_the_unacknowledged_half_comes_again(stage):
    stage.publish(range(MESSAGES))
    consumer = stage.subscribe(ConsumerType.Shared)
    for _ in range(MESSAGES):
        message = receive_one(consumer)
        if number_of(message) % 2 == 0:
            consumer.acknowledge(message)
    consumer.close()
    stage.crash()

    survivors = stage.rest_of(stage.subscribe(ConsumerType.Shared))
    expect_each_once(survivors, range(1, MESSAGES, 2), "what came after the crash")


@scenario(BATCHED_OR_NOT)
def a_cumulative_acknowledgement_covers_exactly_what_came_before(stage, batch):
    stage.publish(range(50), batch)
    consumer = stage.subscribe(batch_index_ack_enabled=True)
    consumer.acknowledge_cumulative(receive(consumer, 50)[24])
    consumer.close()
    stage.crash()
    expect_sequence(stage.rest_of(stage.subscribe()), range(25, 50), "what came after the crash")


@scenario()
def without_batch_indexes_a_batch_that_is_partly_acknowledged_comes_again_whole(stage):
    stage.publish(range(50), batch=10)
    consumer = stage.subscribe()
    messages = receive(consumer, 50)
    consumer.acknowledge_cumulative(messages[14])
    for message in messages[30:45]:
        consumer.acknowledge(message)
    consumer.close()
    stage.crash()
    expected = [*range(10, 30), *range(40, 50)]
    expect_sequence(stage.rest_of(stage.subscribe()), expected, "what came after the crash")


@scenario({"Exclusive": {"kind": ConsumerType.Exclusive}, "Shared": {"kind": ConsumerType.Shared}})
def batch_index_acknowledgements_add_up_over_crashes(stage, kind):
    # A batch of 150 takes three words of an ack set.
    stage.publish(range(1500), batch=150)
    left = set(range(1500))
    for goal in [700, 5, 0]:
        consumer = stage.subscribe(kind, batch_index_ack_enabled=True)
        messages = receive(consumer, len(left))
        expect_sequence(map(number_of, messages), sorted(left), f"the last {len(left)}")
        for message in stage.random.sample(messages, len(left) - goal):
            consumer.acknowledge(message)
            left.remove(number_of(message))
        consumer.close()
        stage.crash()
    stage.expect_no_backlog(kind)
