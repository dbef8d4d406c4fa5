"""Messages that come again, or come late."""

import time
from datetime import timedelta

import pulsar
from pulsar import ConsumerType

from harness.checks import expect_each_once, expect_equal, expect_sequence
from harness.numbered import number_of, payload_of, receive, receive_numbers, receive_one
from harness.scenario import scenario

SHARED_TYPES = {"Shared": {"kind": ConsumerType.Shared}, "Key_Shared": {"kind": ConsumerType.KeyShared}}
SOON = {"negative_ack_redelivery_delay_ms": 50}
SHORTEST_ACK_TIMEOUT_MS = 10_000


def with_counts(messages):
    return [(number_of(message), message.redelivery_count()) for message in messages]


@scenario()
def what_is_not_acknowledged_in_time_comes_again(stage):
    stage.publish(range(6))
    consumer = stage.subscribe(ConsumerType.Shared, unacked_messages_timeout_ms=SHORTEST_ACK_TIMEOUT_MS)
    for message in receive(consumer, 6)[::2]:
        consumer.acknowledge(message)
    expect_each_once(with_counts(receive(consumer, 3)), [(1, 1), (3, 1), (5, 1)], "what timed out")
    expect_sequence(stage.rest_of(consumer), [], "what came after that")


@scenario(SHARED_TYPES)
def a_negative_acknowledgement_brings_back_that_message_and_counts_it(stage, kind):
    stage.publish(range(10), key_of=str)
    consumer = stage.subscribe(kind, **SOON)
    message = receive(consumer, 10)[4]
    for redeliveries in [1, 2, 3]:
        consumer.negative_acknowledge(message)
        message = receive_one(consumer)
        expect_equal(with_counts([message]), [(4, redeliveries)], "the number and its redelivery count")
    expect_sequence(stage.rest_of(consumer), [], "what came after that")


@scenario(SHARED_TYPES)
def a_negative_acknowledgement_brings_back_every_chunk_of_a_message(stage, kind):
    payload = stage.random.randbytes(11 * 2**20)
    stage.producer(chunking_enabled=True).send(payload)
    consumer = stage.subscribe(kind, **SOON)
    consumer.negative_acknowledge(receive_one(consumer))
    expect_equal(receive_one(consumer).data(), payload, "the payload")


@scenario()
def a_negative_acknowledgement_brings_back_only_the_unacknowledged_part_of_a_batch(stage):
    stage.publish(range(20), batch=10)
    consumer = stage.subscribe(ConsumerType.Shared, batch_index_ack_enabled=True)
    for message in receive(consumer, 20):
        if number_of(message) not in (3, 7):
            consumer.acknowledge(message)
    # Closing is the one way to make this client send its acknowledgements now.
    consumer.close()

    consumer = stage.subscribe(ConsumerType.Shared, batch_index_ack_enabled=True, **SOON)
    for message in receive(consumer, 2):
        consumer.negative_acknowledge(message)
    expect_each_once(with_counts(receive(consumer, 2)), [(3, 1), (7, 1)], "what came again")
    expect_sequence(stage.rest_of(consumer), [], "what came after that")


@scenario({"Exclusive": {"kind": ConsumerType.Exclusive}, "Failover": {"kind": ConsumerType.Failover}})
def a_negative_acknowledgement_rewinds_to_the_first_unacknowledged_message(stage, kind):
    stage.publish(range(10))
    consumer = stage.subscribe(kind)
    consumer.acknowledge_cumulative(receive(consumer, 10)[3])
    consumer.close()

    consumer = stage.subscribe(kind, **SOON)
    consumer.negative_acknowledge(receive(consumer, 6)[2])
    expect_sequence(receive_numbers(consumer, 6), range(4, 10), "what came again")


@scenario()
def asking_for_everything_again_counts_as_a_redelivery_and_leaving_does_not(stage):
    stage.publish(range(5))
    consumer = stage.subscribe(ConsumerType.Shared)
    receive(consumer, 5)
    consumer.redeliver_unacknowledged_messages()
    once_again = [(number, 1) for number in range(5)]
    expect_sequence(with_counts(receive(consumer, 5)), once_again, "what came on request")
    consumer.close()
    successor = stage.subscribe(ConsumerType.Shared)
    expect_sequence(with_counts(receive(successor, 5)), once_again, "what the next consumer got")


@scenario()
def a_message_that_keeps_failing_goes_to_the_dead_letter_topic(stage):
    dead_letters = stage.client.subscribe(f"{stage.topic}-dead", "undertaker")
    policy = pulsar.ConsumerDeadLetterPolicy(max_redeliver_count=2, dead_letter_topic=f"{stage.topic}-dead")
    consumer = stage.subscribe(ConsumerType.Shared, dead_letter_policy=policy, **SOON)
    stage.publish([7])
    for redeliveries in [0, 1, 2]:
        message = receive_one(consumer)
        expect_equal(with_counts([message]), [(7, redeliveries)], "the number and its redelivery count")
        consumer.negative_acknowledge(message)
    expect_sequence(receive_numbers(dead_letters, 1), [7], "the dead letters")
    expect_sequence(stage.rest_of(consumer), [], "what came after that")


@scenario(SHARED_TYPES)
def a_delayed_message_waits_for_its_time_and_holds_up_no_other(stage, kind):
    consumer = stage.subscribe(kind)
    producer = stage.producer()
    producer.send(payload_of(0), deliver_after=timedelta(days=40))
    due_ms = int(time.time() * 1000) + 1000
    producer.send(payload_of(1), deliver_at=due_ms)
    expect_sequence(receive_numbers(consumer, 1), [1], "the message that is due first")
    early_ms = due_ms - time.time() * 1000
    assert early_ms <= 0, f"it came {early_ms} ms early"
    expect_sequence(stage.rest_of(consumer), [], "what came after that")


@scenario(own_server=True)
def a_delay_outlives_a_crash_and_means_nothing_to_an_exclusive_subscription(stage):
    producer = stage.producer()
    producer.send(payload_of(0), deliver_after=timedelta(hours=1))
    producer.send(payload_of(1))
    stage.crash()
    expect_sequence(stage.rest_of(stage.subscribe(ConsumerType.Shared)), [1], "the Shared subscription")
    expect_sequence(stage.rest_of(stage.subscribe(name="other")), [0, 1], "the Exclusive subscription")
