"""What Varve does and Pulsar does not."""

import subprocess
import sys

from pulsar import CompressionType, ConsumerDeadLetterPolicy, ConsumerType

from harness.checks import expect_each_once, expect_equal, expect_sequence, wait_until
from harness.numbered import available_numbers, number_of, receive, receive_one
from harness.own_namespace import OwnNamespace
from harness.scenario import scenario

POISON = 13
CRASHED = 70
# An application that dies on the poison, with no goodbye, and otherwise stops at -1.
FRAGILE_CONSUMER = f"""
import os, sys, pulsar
client = pulsar.Client(sys.argv[1], logger=pulsar.ConsoleLogger(pulsar.LoggerLevel.Error))
consumer = client.subscribe(sys.argv[2], "main", consumer_type=pulsar.ConsumerType.KeyShared)
while (message := consumer.receive()).data() != b"-1":
    if int(message.data()) == {POISON}:
        os._exit({CRASHED})
    print(int(message.data()), flush=True)
    consumer.acknowledge(message)
consumer.acknowledge(message)
client.close()
"""


@scenario(own_server=True)
def a_redelivery_count_survives_a_crash(stage):
    consumer = stage.subscribe(ConsumerType.Shared, negative_ack_redelivery_delay_ms=10)
    stage.publish([0])
    for _ in range(2):
        consumer.negative_acknowledge(receive_one(consumer))
    expect_equal(receive_one(consumer).redelivery_count(), 2, "the count before the crash")
    stage.crash()
    expect_equal(
        receive_one(stage.subscribe(ConsumerType.Shared)).redelivery_count(), 2, "the count after it"
    )


@scenario(own_server=True)
def a_message_that_kills_its_consumer_is_dead_lettered_alone_and_can_be_sent_back(stage):
    namespace = OwnNamespace(stage)
    stage.subscribe(ConsumerType.KeyShared).close()
    namespace.on_varve_topic("PUT", "subscriptions/main/dead-letter-policy", {"maxDeliveries": 3})
    stage.publish([*range(20), -1], batch=7, key_of=lambda _: "the only key")

    handled, exits = set(), []
    while 0 not in exits and len(exits) < 6:
        command = [sys.executable, "-c", FRAGILE_CONSUMER, stage.server.pulsar_url, stage.topic]
        run = subprocess.run(command, capture_output=True, check=False)
        handled.update(int(line) for line in run.stdout.split())
        exits.append(run.returncode)
        if len(exits) == 2:
            # A consumer joins only once the counts of the one before are durable.
            stage.subscribe(ConsumerType.KeyShared, receiver_queue_size=0).close()
            stage.crash()
    expect_equal(exits, [CRASHED, CRASHED, CRASHED, 0], "how the consumers ended")
    expect_each_once(handled, set(range(20)) - {POISON}, "what was handled")
    wait_until(lambda: namespace.backlog() == 0, "the poison to be acknowledged")

    progress = namespace.on_varve_topic("POST", "subscriptions/main/redrive", {})
    expect_equal(progress["sent"], 1, "how many letters were sent back")
    expect_sequence(stage.rest_of(stage.subscribe(ConsumerType.KeyShared)), [POISON], "what came back")


@scenario({"the broker": {"by_client": False}, "the client, for each partition": {"by_client": True}})
def a_batch_of_one_comes_back_from_where_it_was_dead_lettered_by(stage, by_client):
    namespace = OwnNamespace(stage)
    namespace.on_topic("PUT", "partitions", 2)
    options = {"dead_letter_policy": ConsumerDeadLetterPolicy(1)} if by_client else {}
    if not by_client:
        namespace.on_varve_topic("PUT", "subscriptions/main/dead-letter-policy", {"maxDeliveries": 2})
    consumer = stage.subscribe(ConsumerType.Shared, negative_ack_redelivery_delay_ms=10, **options)
    stage.publish([POISON], batch=2, compression_type=CompressionType.LZ4)
    for _ in range(2):
        consumer.negative_acknowledge(receive_one(consumer))
    wait_until(
        lambda: namespace.on_varve_topic("POST", "subscriptions/main/redrive", {})["sent"] == 1,
        "the letter to be sent back",
    )
    again = receive_one(consumer)
    expect_equal(number_of(again), POISON, "what came back")
    expect_equal(again.properties(), {"VARVE_REDRIVEN_FOR": "main"}, "its properties")


@scenario({codec.name: {"codec": codec} for codec in [CompressionType.NONE, CompressionType.SNAPPY]})
def key_shared_keeps_the_keys_of_a_mixed_batch_apart(stage, codec):
    namespace = OwnNamespace(stage)
    consumers = [stage.subscribe(ConsumerType.KeyShared, consumer_name=name) for name in "ab"]
    stage.publish(range(200), batch=50, key_of=lambda number: str(number % 20), compression_type=codec)

    def sent():
        stats = namespace.on_topic("GET", "stats")["subscriptions"]["main"]["consumers"]
        return [each["msgOutCounter"] for each in sorted(stats, key=lambda each: each["consumerName"])]

    wait_until(lambda: sum(sent()) == 200, "all to be sent")
    keys = []
    for consumer, count in zip(consumers, sent(), strict=True):
        messages = receive(consumer, count)
        numbers = [number_of(message) for message in messages]
        expect_sequence(numbers, sorted(numbers), "one consumer's messages")
        keys.append({message.partition_key() for message in messages})
        for message in messages:
            consumer.acknowledge(message)
    assert all(keys) and not keys[0] & keys[1], f"the consumers had the keys {keys}"
    wait_until(lambda: namespace.backlog() == 0, "the acknowledgements")


@scenario(own_server=True)
def truncation_at_an_offset_outlasts_a_crash(stage):
    namespace = OwnNamespace(stage)
    stage.subscribe().close()
    stage.publish(range(20), batch=10)
    namespace.on_varve_topic("POST", "truncate", {"before": 14})
    stage.crash()
    expect_sequence(available_numbers(stage.reader()), range(14, 20), "what a reader gets")
    expect_sequence(stage.rest_of(stage.subscribe()), range(14, 20), "what the subscription gets")


@scenario()
def the_rest_of_a_batch_that_was_skipped_in_part_can_be_acknowledged(stage):
    namespace = OwnNamespace(stage)
    stage.subscribe(ConsumerType.Shared).close()
    stage.publish(range(6), batch=6)
    namespace.on_topic("POST", "subscription/main/skip/3")
    consumer = stage.subscribe(ConsumerType.Shared)
    rest = receive(consumer, 3)
    expect_sequence(map(number_of, rest), range(3, 6), "what is left")
    for message in rest:
        consumer.acknowledge(message)
    wait_until(lambda: namespace.backlog() == 0, "the acknowledgements")
