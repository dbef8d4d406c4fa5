"""Key_Shared while its consumers change."""

import random
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import pulsar
from pulsar import BatchingType, ConsumerType

from harness.checks import PATIENCE_SECONDS, expect_equal, expect_sequence, wait_until
from harness.key_referee import KeyReferee
from harness.numbered import Publisher, number_of, receive, receive_numbers
from harness.scenario import scenario

KEYS = 40
MESSAGES = 4000
SEATS = 6


class Churn:
    """Several seats, at each of which one consumer after another joins, works for a while and leaves."""

    def __init__(self, stage, batched):
        self.stage = stage
        self.batched = batched
        self.referee = KeyReferee()
        self.deadline = time.monotonic() + 2 * PATIENCE_SECONDS

    def run(self):
        with ThreadPoolExecutor(SEATS) as pool:
            chances = [random.Random(self.stage.random.random()) for _ in range(SEATS)]
            return sum(pool.map(self.fill_seat, range(SEATS), chances))

    def is_over(self):
        return (
            self.referee.acknowledged >= MESSAGES or self.referee.faults or time.monotonic() > self.deadline
        )

    def fill_seat(self, seat, chance):
        """Returns how many consumers sat there."""
        turns = 0
        while not self.is_over():
            turns += 1
            self.work(f"consumer-{seat}-{turns}", chance)
            time.sleep(chance.uniform(0, 0.05))
        return turns

    def work(self, name, chance):
        consumer = self.stage.subscribe(
            ConsumerType.KeyShared,
            consumer_name=name,
            receiver_queue_size=1,
            batch_index_ack_enabled=self.batched,
        )
        held = deque()
        for _ in range(chance.randint(5, 120)):
            message = poll(consumer)
            if message:
                self.referee.received(name, *key_and_number(message))
                held.append(message)
            if chance.random() < 0.1:
                time.sleep(chance.uniform(0, 0.02))
            # Keeping a few in hand means that keys are outstanding whenever somebody joins or leaves.
            kept = chance.randint(0, 6) if message else 0
            while len(held) > kept:
                self.referee.acknowledging(name, *key_and_number(held[0]))
                consumer.acknowledge(held.popleft())
            if self.is_over():
                break
        self.referee.leaving(name)
        consumer.close()


def poll(consumer):
    try:
        return consumer.receive(10)
    except pulsar.Timeout:
        return None


def key_and_number(message):
    return message.partition_key(), number_of(message) // KEYS


def key_of(number):
    return f"key-{number % KEYS}"


@scenario({"unbatched": {"batch": 0}, "batched by key": {"batch": 3 * KEYS}})
def each_key_is_at_one_consumer_at_a_time_and_acknowledged_in_order(stage, batch):
    stage.publish(range(MESSAGES), batch, key_of, batching_type=BatchingType.KeyBased)
    churn = Churn(stage, batched=batch > 0)
    consumers = churn.run()

    referee = churn.referee
    expect_equal(referee.faults, [], "breaches of the rules")
    expect_equal(referee.acknowledged, MESSAGES, "how many were acknowledged")
    assert consumers >= 5 * SEATS, f"only {consumers} consumers came and went"
    assert referee.handovers >= 2 * KEYS, f"keys changed hands only {referee.handovers} times"
    stage.expect_no_backlog(ConsumerType.KeyShared)


@scenario()
def a_newcomer_waits_only_for_the_keys_that_are_still_outstanding(stage):
    stage.publish(range(KEYS), key_of=key_of)
    veteran = stage.subscribe(ConsumerType.KeyShared)
    outstanding = receive(veteran, KEYS)
    newcomer = stage.subscribe(ConsumerType.KeyShared)

    held_keys, new_keys = range(KEYS, 2 * KEYS), range(2 * KEYS, 3 * KEYS)
    stage.publish(held_keys, key_of=key_of)
    stage.publish(new_keys, key_of=lambda number: f"new-{number}")
    [first] = receive_numbers(newcomer, 1)
    assert first in new_keys, f"the newcomer got {first}, whose key was outstanding at the veteran"

    for message in outstanding:
        veteran.acknowledge(message)
    wait_until(lambda: receive_numbers(newcomer, 1)[0] in held_keys, "a released key to reach the newcomer")


@scenario()
def the_ordering_key_outranks_the_partition_key(stage):
    shares = [[], [], []]
    for share in shares:
        stage.subscribe(
            ConsumerType.KeyShared,
            message_listener=lambda _, message, share=share: share.append(number_of(message)),
        )
    publisher = Publisher(stage.producer())
    for number in range(100):
        publisher.send(number, partition_key=key_of(number), ordering_key="one")
    publisher.finish()

    wait_until(lambda: sum(map(len, shares)) >= 100, "every message")
    expect_sequence(max(shares, key=len), range(100), "the largest share")
