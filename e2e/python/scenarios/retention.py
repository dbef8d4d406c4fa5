"""Retention deletes what it should, gives the disk back, and spares what a subscription still needs."""

from contextlib import suppress

from harness.checks import expect_sequence, wait_until
from harness.numbered import available_numbers, number_of, payload_of, receive
from harness.scenario import scenario

MIB = 1024 * 1024
MESSAGES = 400
MESSAGE_BYTES = 100 * 1024
TOTAL_BYTES = MESSAGES * MESSAGE_BYTES
SEGMENTS = {"segment.bytes": MIB}


def stored_bytes(stage):
    """Leaves out the journal, whose files are of a fixed size and are reused."""
    total = 0
    for path in (stage.server.data_directory / "bookie").rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def fill_disk(stage):
    """Returns the subscription's consumer. Until it acknowledges, it is all that keeps the messages."""
    consumer = stage.subscribe(receiver_queue_size=10)
    producer = stage.producer()
    # One at a time, since a full segment goes on taking whatever arrives while the next is being opened.
    for number in range(MESSAGES):
        producer.send(payload_of(number, MESSAGE_BYTES))
    wait_until(lambda: stored_bytes(stage) >= TOTAL_BYTES, "the messages to reach the entry logs")
    return consumer


def await_disk_below(stage, limit):
    """An entry log is compacted once it is half dead, so the limit must allow for twice what is kept."""
    wait_until(lambda: stored_bytes(stage) < limit, f"the entry logs to shrink below {limit} bytes")


def is_emptied(stage):
    """It reads nothing, since a message that is said to be available may be deleted before it comes."""
    reader = stage.reader(receiver_queue_size=10)
    is_available = reader.has_message_available()
    reader.close()
    return not is_available


def kept_numbers(stage):
    reader = stage.reader(receiver_queue_size=10)
    numbers = available_numbers(reader)
    reader.close()
    return numbers


@scenario(settings={**SEGMENTS, "retention.ms": 0})
def acknowledging_frees_the_disk_up_to_the_slowest_subscription(stage):
    slow = stage.subscribe(name="slow", receiver_queue_size=10)
    fast = fill_disk(stage)
    fast.acknowledge_cumulative(receive(fast, MESSAGES)[-1])
    slow.acknowledge_cumulative(receive(slow, 350)[-1])
    slow.close()
    await_disk_below(stage, TOTAL_BYTES // 2)

    stage.crash()
    slow = stage.subscribe(name="slow")
    expect_sequence(map(number_of, receive(slow, 50)), range(350, MESSAGES), "the slow one's backlog")
    slow.unsubscribe()
    await_disk_below(stage, 2 * MIB)


@scenario(settings={**SEGMENTS, "retention.ms": 2000})
def age_frees_the_disk_once_no_subscription_needs_the_messages(stage):
    consumer = fill_disk(stage)
    # When a later message on a topic with no subscription has expired, these are past their time too.
    kept_topic, stage.topic = stage.topic, f"{stage.topic}-witness"
    stage.publish([0])
    wait_until(lambda: is_emptied(stage), "a later message to expire")
    stage.topic = kept_topic
    expect_sequence(map(number_of, receive(consumer, MESSAGES)), range(MESSAGES), "the old backlog")

    consumer.unsubscribe()
    await_disk_below(stage, 2 * MIB)
    wait_until(lambda: is_emptied(stage), "the last segment to go")
    reader = stage.reader()
    stage.subscribe()
    stage.publish([MESSAGES])
    expect_sequence(stage.rest_of(reader), [MESSAGES], "what the emptied topic takes next")


@scenario(settings={**SEGMENTS, "retention.bytes": 5 * MIB})
def size_frees_the_disk_and_keeps_the_newest_messages(stage):
    consumer = fill_disk(stage)
    overtaken = stage.reader(receiver_queue_size=2)
    receive(overtaken, 1)
    consumer.acknowledge_cumulative(receive(consumer, MESSAGES)[-1])
    await_disk_below(stage, TOTAL_BYTES // 2)
    wait_until(lambda: len(kept_numbers(stage)) * MESSAGE_BYTES < 9 * MIB, "the topic to shrink to its limit")

    kept = kept_numbers(stage)
    assert (len(kept) + 1) * MESSAGE_BYTES >= 5 * MIB, f"only {len(kept)} messages are kept"
    expect_sequence(kept, range(MESSAGES - len(kept), MESSAGES), "what is kept")
    past_its_queue = [number for number in available_numbers(overtaken) if number > 2]
    expect_sequence(past_its_queue, kept, "what a reader gets once retention has overtaken it")


def configure(stage, topic, settings):
    stage.server.request("PUT", f"/admin/v2/persistent/public/default/{topic}")
    stage.server.request("PATCH", f"/api/v1/topics/persistent/public/default/{topic}/settings", settings)


@scenario(own_server=True)
def twenty_short_lived_topics_shrink_the_disk_to_the_one_that_is_kept(stage):
    topics = [f"short-{index}" for index in range(20)]
    for topic in topics:
        configure(stage, topic, {"retention.ms": "10s"})
    producers = [stage.producer(topic=topic) for topic in [*topics, stage.topic]]
    # In turns, so that every entry log has some of each.
    for number in range(30):
        for producer in producers:
            producer.send(payload_of(number, MESSAGE_BYTES))
    live_bytes = 30 * MESSAGE_BYTES
    wait_until(lambda: stored_bytes(stage) >= 10 * live_bytes, "the messages to reach the entry logs")

    await_disk_below(stage, 2 * live_bytes + MIB)
    expect_sequence(kept_numbers(stage), range(30), "the topic that is kept")


@scenario(
    settings=SEGMENTS,
    variants={"deleting the topic": {"truncate": False}, "truncating it": {"truncate": True}},
)
def the_disk_comes_back_with_no_restart_and_no_new_write(stage, truncate):
    fill_disk(stage)
    path = f"persistent/public/default/{stage.topic}"
    stage.client.close()
    if truncate:
        stage.server.request("POST", f"/api/v1/topics/{path}/truncate", {"before": "latest"})
    else:
        stage.server.request("DELETE", f"/admin/v2/{path}")
    await_disk_below(stage, 2 * MIB)
    stage.client = stage.connect()
