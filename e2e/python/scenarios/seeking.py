"""Moving a subscription or a reader, by id and by time."""

import time

from pulsar import ConsumerType, MessageId

from harness.checks import expect_each_once, expect_sequence, wait_until
from harness.numbered import available_numbers, receive, receive_numbers
from harness.scenario import BATCHED_OR_NOT, scenario


def now_ms():
    return time.time_ns() // 1_000_000


def fresh_millisecond():
    """A time later than that of any message so far."""
    previous = now_ms()
    wait_until(lambda: now_ms() > previous, "the clock to tick")
    return previous + 1


@scenario(BATCHED_OR_NOT)
def a_consumer_seeks_back_and_forth_by_id(stage, batch):
    ids = stage.publish(range(50), batch)
    consumer = stage.subscribe(start_message_id_inclusive=True)
    consumer.acknowledge_cumulative(receive(consumer, 50)[-1])
    for target in [14, 40, 0, 49]:
        consumer.seek(ids[target])
        expect_sequence(receive_numbers(consumer, 50 - target), range(target, 50), f"from {target}")
    consumer.seek(MessageId.earliest)
    expect_sequence(receive_numbers(consumer, 50), range(50), "from the earliest")
    consumer.seek(MessageId.latest)
    expect_sequence(stage.rest_of(consumer), [], "from the latest")


@scenario({"consumer": {"opener": "subscribe"}, "reader": {"opener": "reader"}})
def seeking_by_time_finds_the_first_message_published_since(stage, opener):
    starts = {}
    for first, batch in [(0, 0), (20, 10), (40, 0)]:
        starts[first] = fresh_millisecond()
        stage.publish(range(first, first + 20), batch)
    end = fresh_millisecond()

    source = getattr(stage, opener)()
    for first in [20, 0, 40]:
        source.seek(starts[first])
        expect_sequence(receive_numbers(source, 60 - first), range(first, 60), f"from the time of {first}")
    source.seek(end)
    expect_sequence(stage.rest_of(source), [], "from a time after the last")


@scenario()
def a_reader_knows_what_is_available_after_a_seek(stage):
    stage.publish(range(20), batch=10)
    middle = fresh_millisecond()
    ids = stage.publish(range(20, 30), batch=10)
    reader = stage.reader(MessageId.latest)
    for target, first in [(fresh_millisecond(), 30), (middle, 20), (ids[24], 25), (MessageId.earliest, 0)]:
        reader.seek(target)
        expect_sequence(available_numbers(reader), range(first, 30), f"after seeking {target}")


@scenario()
def a_seek_survives_a_crash(stage):
    ids = stage.publish(range(20))
    consumer = stage.subscribe()
    consumer.acknowledge_cumulative(receive(consumer, 20)[-1])
    consumer.close()
    stage.subscribe(start_message_id_inclusive=True).seek(ids[7])
    stage.crash()
    expect_sequence(stage.rest_of(stage.subscribe()), range(7, 20), "the backlog")


@scenario()
def seeking_by_time_moves_every_partition(stage):
    stage.server.create_partitioned_topic(stage.topic, 3)
    stage.publish(range(30))
    middle = fresh_millisecond()
    stage.publish(range(30, 60))
    consumer = stage.subscribe(ConsumerType.Shared)
    receive(consumer, 60)
    consumer.seek(middle)
    expect_each_once(receive_numbers(consumer, 30), range(30, 60), "the messages after the seek")
