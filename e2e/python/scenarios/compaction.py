"""Batches that compaction has thinned, whose placeholders this client knows nothing of."""

import pulsar

from harness.checks import expect_equal, wait_until
from harness.numbered import number_of, read_available, receive
from harness.scenario import scenario

KEYS = "abcdaecfgg"
LATEST = [1, 3, 4, 5, 6, 7, 9]


@scenario()
def a_compacted_topic_is_read_and_acknowledged_whole(stage):
    path = f"/admin/v2/persistent/public/default/{stage.topic}/compaction"
    stage.publish(range(len(KEYS)), batch=5, key_of=KEYS.__getitem__)
    stage.server.request("PUT", path)
    wait_until(lambda: stage.server.request("GET", path)["status"] == "SUCCESS", "the compaction")

    read = read_available(stage.reader(is_read_compacted=True))
    expect_equal([number_of(message) for message in read], LATEST, "what a reader gets")

    consumer = stage.subscribe(pulsar.ConsumerType.Exclusive, is_read_compacted=True)
    messages = receive(consumer, len(LATEST))
    expect_equal([number_of(message) for message in messages], LATEST, "what a consumer gets")
    for message in messages:
        consumer.acknowledge(message)
    consumer.close()
    stage.expect_no_backlog()
