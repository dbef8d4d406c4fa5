import logging

import pulsar

from across_sides.coding import decoded, encoded
from harness.checks import PATIENCE_SECONDS


class Side:
    def __init__(self, address: str) -> None:
        # Its own logger writes to standard output, which is for answers.
        self.client = pulsar.Client(address, logger=logging.getLogger("pulsar"))

    def write(self, topic: str, records: list[dict], compression: str = "NONE", batch: bool = False) -> list:
        """Sends one batch, or else single messages, in chunks where they need it. Gives the failures."""
        producer = self.client.create_producer(
            topic,
            compression_type=getattr(pulsar.CompressionType, compression),
            batching_enabled=batch,
            batching_max_publish_delay_ms=10_000,
            chunking_enabled=not batch,
        )
        results = []
        for record in records:
            producer.send_async(
                decoded(record["value"]),
                lambda result, _: results.append(result),
                partition_key=record.get("key"),
                properties=record.get("properties"),
                event_timestamp=record.get("time"),
            )
        producer.flush()
        producer.close()
        return [str(result) for result in results if result != pulsar.Result.Ok]

    def read(self, topic: str, count: int, kind: str = "Shared", queue: int = 1000) -> list[dict]:
        """Acknowledges each by itself."""
        consumer = self.client.subscribe(
            topic,
            kind,
            consumer_type=getattr(pulsar.ConsumerType, kind),
            initial_position=pulsar.InitialPosition.Earliest,
            receiver_queue_size=queue,
            batch_index_ack_enabled=True,
        )
        # With no queue, the client takes no timeout.
        messages = [consumer.receive(PATIENCE_SECONDS * 1000 if queue else None) for _ in range(count)]
        for message in messages:
            consumer.acknowledge(message)
        consumer.close()
        return [describe(message) for message in messages]


def describe(message: pulsar.Message) -> dict:
    return {
        "key": message.partition_key(),
        "value": encoded(message.data()),
        "properties": message.properties(),
        "time": message.event_timestamp(),
    }
