"""Partitioned topics, and the two ways of looking a topic up."""

from collections import defaultdict

from harness.checks import expect_each_once, expect_equal, expect_sequence
from harness.numbered import number_of, place_of, receive, receive_numbers
from harness.scenario import scenario

MESSAGES = 2000
KEYS = 50


def expect_keyed_round_trip(stage, partitions):
    receipts = stage.publish(range(MESSAGES), batch=10, key_of=lambda number: f"key-{number % KEYS}")
    names = [f"persistent://public/default/{stage.topic}-partition-{index}" for index in range(partitions)]
    expect_equal(stage.client.get_topic_partitions(stage.topic), names, "the partitions")

    numbers_by_partition = defaultdict(list)
    for message in receive(stage.subscribe(), MESSAGES):
        number = number_of(message)
        numbers_by_partition[message.topic_name()].append(number)
        expect_equal(place_of(message.message_id()), place_of(receipts[number]), f"the id of {number}")
        expect_equal(message.topic_name(), names[receipts[number].partition()], f"the partition of {number}")

    expect_each_once(numbers_by_partition.keys(), names, "the partitions that had messages")
    for name, numbers in numbers_by_partition.items():
        keys = {number % KEYS for number in numbers}
        expect_sequence(numbers, (number for number in range(MESSAGES) if number % KEYS in keys), name)


@scenario()
def a_topic_made_over_http_keeps_its_partitions_through_a_crash(stage):
    stage.server.create_partitioned_topic(stage.topic, 5)
    stage.server.kill()
    stage.server.restart()
    expect_keyed_round_trip(stage, partitions=5)


@scenario(settings={"num.partitions": 3})
def num_partitions_applies_to_a_topic_made_on_first_use(stage):
    expect_keyed_round_trip(stage, partitions=3)


@scenario()
def an_http_service_url_finds_plain_and_partitioned_topics(stage):
    stage.reconnect(stage.server.http_url)
    stage.publish(range(10))
    expect_sequence(stage.rest_of(stage.subscribe()), range(10), "the plain topic")

    stage.topic += "-partitioned"
    stage.server.create_partitioned_topic(stage.topic, 4)
    expect_keyed_round_trip(stage, partitions=4)


@scenario()
def one_partition_can_be_used_by_name(stage):
    stage.server.create_partitioned_topic(stage.topic, 3)
    stage.publish(range(30), message_router=lambda message, partitions: number_of(message) % partitions)
    stage.topic += "-partition-1"
    expect_sequence(stage.rest_of(stage.subscribe()), range(1, 30, 3), "the second partition")


@scenario()
def short_and_full_names_mean_the_same_topic(stage):
    names = [stage.topic, f"public/default/{stage.topic}", f"persistent://public/default/{stage.topic}"]
    for number, name in enumerate(names):
        stage.publish([number], topic=name)
    expect_sequence(receive_numbers(stage.subscribe(), 3), range(3), "the messages")
