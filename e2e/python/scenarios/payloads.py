"""What goes in comes out unchanged."""

import pulsar
from pulsar import CompressionType, ConsumerType

from harness.checks import expect_each_once, expect_equal, expect_error, expect_sequence, wait_until
from harness.numbered import place_of, receive, receive_one
from harness.scenario import BATCHED_OR_NOT, scenario

MIB = 1024 * 1024
COMPRESSIONS = [
    CompressionType.NONE,
    CompressionType.LZ4,
    CompressionType.ZLib,
    CompressionType.ZSTD,
    CompressionType.SNAPPY,
]


def ignore_receipt(_result, _message_id):
    """For sends that are checked by what arrives."""


@scenario(BATCHED_OR_NOT)
def every_compression_round_trips(stage, batch):
    consumer = stage.subscribe()
    for compression in COMPRESSIONS:
        payloads = [stage.random.randbytes(size) * 20 for size in range(1, 96)]
        producer = stage.producer(batch, compression_type=compression)
        for payload in payloads:
            producer.send_async(payload, ignore_receipt)
        producer.flush()
        received = receive(consumer, len(payloads))
        expect_sequence((message.data() for message in received), payloads, compression.name)


@scenario(BATCHED_OR_NOT)
def keys_properties_and_event_times_are_kept(stage, batch):
    producer = stage.producer(batch, producer_name="scribe")
    sent = [(f"clé-{n}", f"order-{n}", {"n": str(n), "empty": "", "雪": "❄"}, 1000 + n) for n in range(25)]
    for key, ordering_key, properties, event_time in sent:
        producer.send_async(
            b"body",
            ignore_receipt,
            partition_key=key,
            ordering_key=ordering_key,
            properties=properties,
            event_timestamp=event_time,
        )
    producer.flush()

    received = receive(stage.subscribe(), len(sent))
    details = [(m.partition_key(), m.ordering_key(), m.properties(), m.event_timestamp()) for m in received]
    expect_sequence(details, sent, "the details of the messages")
    expect_equal({message.producer_name() for message in received}, {"scribe"}, "the producer's name")


@scenario(BATCHED_OR_NOT)
def empty_and_null_payloads_stay_distinct(stage, batch):
    producer = stage.producer(batch)
    for payload in [b"", None, b"\0"]:
        producer.send_async(payload, ignore_receipt)
    producer.flush()
    received = [(message.data(), message.has_null_value()) for message in receive(stage.subscribe(), 3)]
    expect_sequence(received, [(b"", False), (b"", True), (b"\0", False)], "the payloads")


@scenario()
def messages_of_nearly_5_mib_survive_a_crash_and_larger_ones_are_refused(stage):
    payloads = [stage.random.randbytes(5 * MIB - 200) for _ in range(3)]
    producer = stage.producer()
    ids = [place_of(producer.send(payload)) for payload in payloads]
    with expect_error(pulsar.MessageTooBig):
        producer.send(bytes(5 * MIB + 1))
    stage.crash()

    received = receive(stage.subscribe(), len(payloads))
    expect_sequence((message.data() for message in received), payloads, "the payloads")
    expect_sequence((place_of(message.message_id()) for message in received), ids, "the ids")


@scenario()
def a_larger_message_goes_in_chunks(stage):
    payload = stage.random.randbytes(12 * MIB)
    stage.producer(chunking_enabled=True).send(payload)
    consumer = stage.subscribe()
    message = receive_one(consumer)
    expect_equal(message.data(), payload, "the payload")
    consumer.acknowledge(message)
    consumer.close()
    stage.expect_no_backlog()


@scenario()
def the_chunks_of_a_message_all_go_to_one_consumer_of_a_shared_subscription(stage):
    received = []
    for _ in range(3):
        stage.subscribe(
            ConsumerType.Shared,
            receiver_queue_size=2,
            message_listener=lambda _, message: received.append(len(message.data())),
        )
    producer = stage.producer(chunking_enabled=True)
    sizes = [11 * MIB, 10, 6 * MIB, 20, 7 * MIB]
    for size in sizes:
        producer.send(bytes(size))
    wait_until(lambda: len(received) >= len(sizes), "every message to be put together")
    expect_each_once(received, sizes, "the sizes of the messages")
