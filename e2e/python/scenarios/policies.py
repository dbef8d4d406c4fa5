"""What a namespace's policies and a consumer's choices do to delivery."""

import time
from queue import Queue

import pulsar
from pulsar import ConsumerKeySharedPolicy, ConsumerType, KeySharedMode

from harness.checks import (
    PATIENCE_SECONDS,
    expect_each_once,
    expect_equal,
    expect_error,
    expect_sequence,
    wait_until,
)
from harness.numbered import number_of, payload_of, receive, receive_numbers, receive_one
from harness.own_namespace import OwnNamespace
from harness.scenario import scenario

MIB = 1024 * 1024
# At 10 a second, with a second's worth saved up, 30 cannot pass in less.
LEAST_SECONDS_FOR_THIRTY = 1.5


@scenario()
def sticky_ranges_share_out_the_keys_and_may_not_overlap(stage):
    def join(start, end):
        policy = ConsumerKeySharedPolicy(KeySharedMode.Sticky, sticky_ranges=[(start, end)])
        return stage.subscribe(ConsumerType.KeyShared, key_shared_policy=policy)

    low, high = join(0, 32767), join(32768, 65535)
    with expect_error(pulsar.PulsarException):
        join(100, 200)
    # The low 16 bits of their Murmur3 hashes are 27058, 54879, 5235 and 34875.
    stage.publish(range(4), key_of="acdf".__getitem__)
    expect_equal([receive_numbers(low, 2), receive_numbers(high, 2)], [[0, 2], [1, 3]], "who got what")


@scenario()
def an_unacked_limit_holds_a_consumer_back_until_it_acknowledges(stage):
    namespace = OwnNamespace(stage, maxUnackedMessagesPerConsumer=5)
    inbox = Queue()
    consumer = stage.subscribe(ConsumerType.Shared, message_listener=lambda _, message: inbox.put(message))
    stage.publish(range(20))
    wait_until(lambda: inbox.qsize() >= 5, "the first five")
    [stats] = namespace.on_topic("GET", "stats")["subscriptions"]["main"]["consumers"]
    expect_equal((stats["unackedMessages"], stats["blockedConsumerOnUnackedMsgs"]), (5, True), "its figures")
    numbers = []
    while len(numbers) < 20:
        message = inbox.get(timeout=PATIENCE_SECONDS)
        numbers.append(number_of(message))
        consumer.acknowledge(message)
    expect_each_once(numbers, range(20), "what arrived")


@scenario(own_server=True)
def a_time_to_live_outlasts_a_crash(stage):
    namespace = OwnNamespace(stage, messageTTL=2)
    stage.subscribe().close()
    stage.publish(range(5))
    stage.crash()
    wait_until(lambda: namespace.backlog() == 0, "the backlog to expire")
    expect_sequence(stage.rest_of(stage.subscribe()), [], "what is left")


@scenario()
def a_quota_that_evicts_keeps_the_newest(stage):
    namespace = OwnNamespace(stage, backlogQuota={"limitSize": 10_000, "policy": "consumer_backlog_eviction"})
    stage.subscribe().close()
    producer = stage.producer()
    for number in range(30):
        producer.send(payload_of(number, 1000))
    wait_until(lambda: namespace.backlog() < 10, "the backlog to be cut")
    left = stage.rest_of(stage.subscribe())
    assert len(left) >= 5, f"only {left} is left"
    expect_sequence(left, range(30 - len(left), 30), "what is left")


@scenario()
def a_publish_rate_slows_a_producer(stage):
    OwnNamespace(stage, publishRate={"publishThrottlingRateInMsg": 10, "publishThrottlingRateInByte": -1})
    start = time.monotonic()
    stage.publish(range(30))
    assert time.monotonic() - start >= LEAST_SECONDS_FOR_THIRTY, "the producer was not slowed"


@scenario()
def a_subscription_rate_slows_its_consumer(stage):
    rate = {"dispatchThrottlingRateInMsg": 10, "dispatchThrottlingRateInByte": -1, "ratePeriodInSecond": 1}
    OwnNamespace(stage, subscriptionDispatchRate=rate)
    stage.subscribe().close()
    stage.publish(range(30))
    start = time.monotonic()
    receive(stage.subscribe(), 30)
    assert time.monotonic() - start >= LEAST_SECONDS_FOR_THIRTY, "the consumer was not slowed"


@scenario({kind.name: {"kind": kind} for kind in [ConsumerType.Exclusive, ConsumerType.KeyShared]})
def a_chunked_message_whose_first_chunk_was_skipped_blocks_nothing(stage, kind):
    namespace = OwnNamespace(stage, maxUnackedMessagesPerConsumer=1)
    stage.subscribe(kind).close()
    stage.producer(chunking_enabled=True).send(payload_of(0, 12 * MIB))
    stage.publish([1])
    namespace.on_topic("POST", "subscription/main/skip/1")
    consumer = stage.subscribe(kind)
    behind = receive_one(consumer)
    expect_equal(number_of(behind), 1, "the first message")
    consumer.acknowledge(behind)
    wait_until(lambda: namespace.backlog() == 0, "the backlog to be empty")
