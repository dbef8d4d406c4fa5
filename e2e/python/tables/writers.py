"""Pulsar's Python client, which registers the schema that it is given."""

from datetime import date, datetime
from decimal import Decimal

import pulsar
from pulsar.schema import AvroSchema

REVIVERS = {"$decimal": Decimal, "$datetime": datetime.fromisoformat, "$date": date.fromisoformat}


def revived(value: object) -> object:
    """`{"$decimal": "1.50"}` and the like stand for what JSON has no type for."""
    if isinstance(value, list):
        return [revived(each) for each in value]
    if not isinstance(value, dict):
        return value
    for tag, revive in REVIVERS.items():
        if tag in value:
            return revive(value[tag])
    return {name: revived(each) for name, each in value.items()}


def pulsar_avro(url: str, topic: str, schema: dict, messages: list[dict]) -> None:
    client = pulsar.Client(url, logger=pulsar.ConsoleLogger(pulsar.LoggerLevel.Error))
    producer = client.create_producer(
        topic,
        schema=AvroSchema(None, schema_definition=schema),
        compression_type=pulsar.CompressionType.LZ4,
        batching_enabled=True,
        block_if_queue_full=True,
    )
    results = []
    for message in messages:
        producer.send_async(
            revived(message["value"]),
            lambda result, _id: results.append(result),
            partition_key=message["key"],
            properties=message["headers"],
            event_timestamp=message["timestamp"],
        )
    producer.flush()
    client.close()
    if results != [pulsar.Result.Ok] * len(messages):
        raise RuntimeError(f"of {len(messages)} messages, the results were {results}")
