"""Confluent's serializers and deserializers, with its Kafka client and its client of the schema registry."""

import base64
import json
from collections.abc import Callable

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, timestamp_pb2

from tables.writers import revived

TIMEOUT_SECONDS = 30


def message_class(schema: dict) -> type:
    """The schema has `files`, as descriptors in JSON with imports first, and the name of one `message`."""
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    for file in schema["files"]:
        pool.Add(json_format.ParseDict(file, descriptor_pb2.FileDescriptorProto()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(schema["message"]))


def serializer_of(registry: SchemaRegistryClient, kind: str, schema: dict) -> Callable:
    if kind == "AVRO":
        avro = AvroSerializer(registry, json.dumps(schema))
        return lambda value, context: avro(revived(value), context)
    if kind == "JSON":
        return JSONSerializer(json.dumps(schema), registry)
    message = message_class(schema)
    protobuf = ProtobufSerializer(message, registry)
    return lambda value, context: protobuf(json_format.ParseDict(value, message()), context)


def deserializer_of(registry: SchemaRegistryClient, kind: str, schema: dict) -> Callable:
    if kind == "AVRO":
        return AvroDeserializer(registry)
    if kind == "JSON":
        return JSONDeserializer(None, schema_registry_client=registry)
    protobuf = ProtobufDeserializer(message_class(schema), schema_registry_client=registry)
    return lambda value, context: json_format.MessageToDict(protobuf(value, context))


def produce(servers: str, registry: dict, topic: str, kind: str, schema: dict, values: list) -> None:
    serialize = serializer_of(SchemaRegistryClient(registry), kind, schema)
    producer = Producer({"bootstrap.servers": servers})
    errors = []
    for value in values:
        encoded = serialize(value, SerializationContext(topic, MessageField.VALUE))
        producer.produce(topic, encoded, on_delivery=lambda error, _message: errors.append(error))
    producer.flush(TIMEOUT_SECONDS)
    if errors != [None] * len(values):
        raise RuntimeError(f"of {len(values)} records, the results were {errors}")


def consume(servers: str, registry: dict, topic: str, kind: str, schema: dict, count: int) -> list:
    deserialize = deserializer_of(SchemaRegistryClient(registry), kind, schema)
    settings = {"group.id": topic, "enable.auto.commit": False, "fetch.wait.max.ms": 10}
    consumer = Consumer({"bootstrap.servers": servers, **settings})
    consumer.assign([TopicPartition(topic, 0, 0)])
    records = consumer.consume(count, TIMEOUT_SECONDS)
    consumer.close()
    return [
        deserialize(record.value(), SerializationContext(topic, MessageField.VALUE)) for record in records
    ]


def round_trip(registry: dict, topic: str, kind: str, schema: dict, value: object) -> object:
    """With no Kafka between them. Each has its own client, so the deserializer must fetch the schema."""
    context = SerializationContext(topic, MessageField.VALUE)
    encoded = serializer_of(SchemaRegistryClient(registry), kind, schema)(value, context)
    return deserializer_of(SchemaRegistryClient(registry), kind, schema)(encoded, context)


def encode_as_registered(registry: dict, subject: str, message: str, value: dict) -> str:
    """Encodes a value, in hexadecimal, by the registry's descriptor as Google's library loads it."""
    registered = SchemaRegistryClient(registry).get_latest_version(subject, fmt="serialized")
    file = descriptor_pb2.FileDescriptorProto.FromString(base64.b64decode(registered.schema.schema_str))
    built = message_class({"files": [json_format.MessageToDict(file)], "message": message})
    return json_format.ParseDict(value, built()).SerializeToString().hex()
