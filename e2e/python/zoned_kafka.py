"""librdkafka, as e2e/src/clients/zoned-peer.ts describes."""

import json
import sys

from confluent_kafka import Consumer, Producer, TopicPartition

PAUSE_S = 0.05


def report(error: object, _message: object = None) -> None:
    if error:
        print("failed", error)


def main(servers: str, topic: str, zone: str, wait_ms: str) -> None:
    fetches = 0

    def count_fetches(statistics: str) -> None:
        nonlocal fetches
        total = sum(broker["req"].get("Fetch", 0) for broker in json.loads(statistics)["brokers"].values())
        print("fetched\n" * (total - fetches), end="")
        fetches = total

    common = {
        "bootstrap.servers": servers,
        "client.id": f"librdkafka zone={zone}",
        "topic.metadata.refresh.interval.ms": 1000,
        "metadata.max.age.ms": 60_000,
    }
    producer = Producer({**common, "enable.idempotence": True})
    reading = {
        "group.id": "unused",
        "enable.auto.commit": False,
        "auto.offset.reset": "error",
        "fetch.wait.max.ms": int(wait_ms),
        "statistics.interval.ms": 200,
        "stats_cb": count_fetches,
    }
    consumer = Consumer({**common, **reading})
    consumer.assign([TopicPartition(topic, 0, 0)])

    is_sending, sent = False, 0
    while True:
        for message in consumer.consume(1000, PAUSE_S):
            report(message.error())
            value = message.value().decode()
            print("read", message.offset(), value)
            if value == "go":
                is_sending = True
            elif value == "stop":
                is_sending = False
                producer.flush()
                print("sent", sent)
        if is_sending:
            producer.produce(topic, f"librdkafka-{sent}", on_delivery=report)
            sent += 1
        producer.poll(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
