"""Pulsar's Python client with a zone. `peer` is as e2e/src/clients/zoned-peer.ts describes."""

import sys
import time
from contextlib import suppress

import pulsar

PAUSE_S = 0.05
RECEIVE_MS = 60_000
EARLIEST = pulsar.InitialPosition.Earliest


def report(result: pulsar.Result, _id: pulsar.MessageId) -> None:
    if result != pulsar.Result.Ok:
        print("failed", result)


def peer(client: pulsar.Client, topic: str) -> None:
    # With no initial id, one that reconnects before its first receipt uses its pending ids again.
    producer = client.create_producer(
        topic, producer_name="pulsar", initial_sequence_id=1, send_timeout_millis=0
    )
    reader = client.create_reader(topic, pulsar.MessageId.earliest)
    is_sending, sent = False, 0
    while True:
        with suppress(pulsar.Timeout):
            while True:
                message = reader.read_next(1)
                value, place = message.data().decode(), message.message_id()
                print("read", place.entry_id() + max(place.batch_index(), 0), value)
                if value == "go":
                    is_sending = True
                elif value == "stop":
                    is_sending = False
                    producer.flush()
                    print("sent", sent)
        if is_sending:
            producer.send_async(f"pulsar-{sent}".encode(), report)
            sent += 1
        time.sleep(PAUSE_S)


def subscriptions(client: pulsar.Client, topic: str) -> None:
    """For each type, acknowledges the even ones of ten messages, and prints what the next consumer gets."""
    producer = client.create_producer(topic)
    for number in range(10):
        producer.send_async(str(number).encode(), report, partition_key=str(number))
    producer.flush()
    for kind in ("Exclusive", "Failover", "Shared", "KeyShared"):
        options = {"consumer_type": getattr(pulsar.ConsumerType, kind), "initial_position": EARLIEST}
        first = client.subscribe(topic, kind, **options)
        for message in [first.receive(RECEIVE_MS) for _ in range(10)]:
            if int(message.data()) % 2 == 0:
                first.acknowledge(message)
        first.close()
        second = client.subscribe(topic, kind, **options)
        print("left", kind, *(second.receive(RECEIVE_MS).data().decode() for _ in range(5)))


def main(job: str, url: str, topic: str, zone: str) -> None:
    client = pulsar.Client(
        url, listener_name=f"zone={zone}", logger=pulsar.ConsoleLogger(pulsar.LoggerLevel.Error)
    )
    {"peer": peer, "subscriptions": subscriptions}[job](client, topic)
    client.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
