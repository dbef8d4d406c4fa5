"""Pattern subscriptions. This client asks for the namespace's topics, and matches them itself."""

import re

import pulsar

from harness.checks import expect_each_once
from harness.numbered import payload_of, receive_numbers
from harness.scenario import scenario


@scenario(own_server=True)
def it_finds_plain_and_partitioned_topics_across_a_kill(stage):
    stage.server.create_partitioned_topic("orders-split", 2)
    topics = ["other", "orders-plain", "orders-split-partition-0", "orders-split-partition-1"]
    for number, topic in enumerate(topics):
        stage.producer(topic=topic).send(payload_of(number))
    stage.crash()

    pattern = re.compile("persistent://public/default/orders-.*")
    consumer = stage.client.subscribe(pattern, "main", initial_position=pulsar.InitialPosition.Earliest)
    expect_each_once(receive_numbers(consumer, 3), [1, 2, 3], "what the matching topics held")
