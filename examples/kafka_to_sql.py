"""A Kafka producer writes Avro, and SQL reads it from the topic's own table."""

import argparse
import json
import time
import urllib.request

from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from pyiceberg.catalog import load_catalog
from pyiceberg.table import Table

TOPIC = f"sales_{int(time.time())}"
SALES = [("tea", 250), ("milk", 120), ("tea", 280), ("jam", 310)]
SCHEMA = {
    "type": "record",
    "name": "Sale",
    "fields": [{"name": "item", "type": "string"}, {"name": "cents", "type": "int"}],
}


def create_topic(url: str) -> None:
    settings = {"storage.class": "tiered", "table.enable": True, "table.freshness.ms": "2s"}
    body = json.dumps({"settings": settings}).encode()
    address = f"{url}/api/v1/topics/persistent/public/default/{TOPIC}"
    urllib.request.urlopen(urllib.request.Request(address, body, method="PUT"))


def produce(url: str, servers: str) -> None:
    serialize = AvroSerializer(SchemaRegistryClient({"url": url}), json.dumps(SCHEMA))
    context = SerializationContext(TOPIC, MessageField.VALUE)
    producer = Producer({"bootstrap.servers": servers})
    for item, cents in SALES:
        producer.produce(TOPIC, serialize({"item": item, "cents": cents}, context))
    producer.flush()


def table_once_fresh(url: str) -> Table:
    catalog = load_catalog("varve", uri=f"{url}/iceberg", warehouse="public")
    while (table := catalog.load_table(("default", TOPIC))).scan().count() < len(SALES):
        time.sleep(0.5)
    return table


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--url", default="http://127.0.0.1:8080")
parser.add_argument("--kafka", default="127.0.0.1:9092")
options = parser.parse_args()

create_topic(options.url)
produce(options.url, options.kafka)
database = table_once_fresh(options.url).scan().to_duckdb("sales")
for row in database.sql("SELECT item, sum(cents) FROM sales GROUP BY item ORDER BY item").fetchall():
    print(*row)
