"""What a scenario plays with: a server, a topic and a group of its own, and consumers that close after it."""

import itertools
from contextlib import ExitStack
from functools import cached_property

from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from harness.checks import PATIENCE_SECONDS, expect_equal, wait_until
from harness.control import Control

_COUNT = itertools.count(1)
_CONSUMER_DEFAULTS = {"auto.offset.reset": "earliest", "enable.auto.commit": False, "fetch.wait.max.ms": 200}


def outcome(futures: dict):
    """The result of an admin call that was about one thing."""
    (future,) = futures.values()
    return future.result(PATIENCE_SECONDS)


class Stage(ExitStack):
    def __init__(self, control: Control):
        super().__init__()
        number = next(_COUNT)
        self.control = control
        self.topic = f"topic-{number}"
        self.group = f"group-{number}"
        self.address = control.order("shared")
        self._common = {"enable.metrics.push": False, "reconnect.backoff.max.ms": 500}

    def use_own_server(self) -> None:
        self.address = self.control.order("own")

    def use_secure_server(self) -> None:
        self.address, authority = self.control.order("secure").split("\n")
        self._common |= {"security.protocol": "SASL_SSL", "ssl.ca.location": authority}

    def crash(self) -> None:
        """Kills the server, and starts it again."""
        self.control.order("crash", self.address)

    @cached_property
    def admin(self) -> AdminClient:
        return AdminClient(self._with_common({}))

    def producer(self, settings: dict | None = None) -> Producer:
        return Producer(self._with_common(settings))

    def consumer(self, settings: dict | None = None) -> Consumer:
        consumer = Consumer({"group.id": self.group} | _CONSUMER_DEFAULTS | self._with_common(settings))
        self.callback(consumer.close)
        return consumer

    def reader(self, settings: dict | None = None, offset: int = 0) -> Consumer:
        """A consumer of the first partition, which joins no group."""
        reader = self.consumer(settings)
        reader.assign([TopicPartition(self.topic, 0, offset)])
        return reader

    def create_topic(self, partitions: int, config: dict | None = None) -> None:
        outcome(self.admin.create_topics([NewTopic(self.topic, partitions, 1, config=config or {})]))
        wait_until(lambda: self.topic in self.admin.list_topics().topics, "the topic to be listed")

    def publish(self, values: list[bytes], partitions: int = 1, settings: dict | None = None) -> list[int]:
        """Deals the values out to the first partitions in turn, and returns their offsets."""
        records = [{"value": value, "partition": index % partitions} for index, value in enumerate(values)]
        return self.publish_records(records, settings)

    def publish_records(self, records: list[dict], settings: dict | None = None) -> list[int]:
        producer = self.producer(settings)
        reports = []
        for record in records:
            producer.produce(self.topic, on_delivery=lambda *report: reports.append(report), **record)
        expect_equal(producer.flush(PATIENCE_SECONDS), 0, "the records with no answer")
        for error, _ in reports:
            if error:
                raise KafkaException(error)
        return [message.offset() for _, message in reports]

    def committed(self) -> dict[int, int]:
        """The group's offsets, by partition."""
        found = outcome(self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(self.group)]))
        return {each.partition: each.offset for each in found.topic_partitions}

    def _with_common(self, settings: dict | None) -> dict:
        return {"bootstrap.servers": self.address} | self._common | (settings or {})
