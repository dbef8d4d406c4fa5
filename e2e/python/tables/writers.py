"""Pulsar's Python client, which registers the schema that it is given."""

from datetime import date, datetime
from decimal import Decimal

import pulsar
from pulsar.schema import AvroSchema, JsonSchema, Long, Record, String

REVIVERS = {"$decimal": Decimal, "$datetime": datetime.fromisoformat, "$date": date.fromisoformat}


class Reading(Record):
    id = Long()
    via = String()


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


def client_at(url: str) -> pulsar.Client:
    return pulsar.Client(url, logger=pulsar.ConsoleLogger(pulsar.LoggerLevel.Error))


def pulsar_avro(url: str, topic: str, schema: dict, messages: list[dict]) -> None:
    send_all(url, topic, AvroSchema(None, schema_definition=schema), messages)


def pulsar_json(url: str, topic: str, values: list[dict]) -> None:
    send_all(url, topic, JsonSchema(Reading), [{"value": Reading(**value)} for value in values])


def pulsar_read(url: str, topic: str) -> list[tuple]:
    client = client_at(url)
    reader = client.create_reader(topic, pulsar.MessageId.earliest)
    seen = []
    while reader.has_message_available():
        message = reader.read_next()
        times = (message.publish_timestamp(), message.event_timestamp())
        labels = (message.partition_key(), message.properties(), message.schema_version())
        seen.append((str(message.message_id()), *times, *labels, message.data()))
    client.close()
    return seen


def send_all(url: str, topic: str, schema: pulsar.schema.Schema, messages: list[dict]) -> None:
    client = client_at(url)
    producer = client.create_producer(
        topic,
        schema=schema,
        compression_type=pulsar.CompressionType.LZ4,
        batching_enabled=True,
        block_if_queue_full=True,
    )
    results = []
    for message in messages:
        producer.send_async(
            revived(message["value"]),
            lambda result, _id: results.append(result),
            partition_key=message.get("key"),
            properties=message.get("headers"),
            event_timestamp=message.get("timestamp"),
        )
    producer.flush()
    client.close()
    if results != [pulsar.Result.Ok] * len(messages):
        raise RuntimeError(f"of {len(messages)} messages, the results were {results}")
