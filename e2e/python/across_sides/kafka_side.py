from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

from across_sides.coding import decoded, encoded
from harness.checks import PATIENCE_SECONDS


class Side:
    def __init__(self, address: str) -> None:
        self.settings = {"bootstrap.servers": address}

    def write(self, topic: str, records: list[dict], compression: str = "none") -> list[int]:
        """Sends one batch, and gives its offsets."""
        batching = {"linger.ms": 10_000, "batch.size": 50_000_000, "message.max.bytes": 50_000_000}
        producer = Producer({**self.settings, **batching, "compression.type": compression})
        producer.list_topics(topic, PATIENCE_SECONDS)
        outcomes = []
        for record in records:
            producer.produce(
                topic,
                key=decoded(record.get("key")),
                value=decoded(record["value"]),
                headers=[(name, decoded(value)) for name, value in record.get("headers", [])],
                timestamp=record.get("time", 0),
                on_delivery=lambda error, message: outcomes.append(error or message.offset()),
            )
        producer.flush(PATIENCE_SECONDS)
        return outcomes

    def read(self, topic: str, count: int) -> list[dict]:
        checks = {"check.crcs": True, "enable.auto.commit": False, "fetch.wait.max.ms": 50}
        consumer = Consumer({**self.settings, **checks, "group.id": "unused"})
        consumer.assign([TopicPartition(topic, 0, 0)])
        messages = consumer.consume(count, PATIENCE_SECONDS)
        consumer.close()
        return [describe(message) for message in messages]


def describe(message) -> dict:
    if message.error():
        raise KafkaException(message.error())
    return {
        "offset": message.offset(),
        "key": encoded(message.key()),
        "value": encoded(message.value()),
        "headers": [(name, encoded(value)) for name, value in message.headers() or []],
        "time": message.timestamp()[1],
    }
