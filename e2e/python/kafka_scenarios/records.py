"""Producing, and finding again what was produced."""

import time
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import OFFSET_END, TIMESTAMP_CREATE_TIME, KafkaError, TopicPartition

from harness.checks import PATIENCE_SECONDS, expect_equal, expect_sequence
from kafka_harness.records import expect_code, numbers, take, values_of
from kafka_harness.scenario import scenario
from kafka_harness.stage import Stage, outcome

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]


@scenario({f"acks={acks}": {"acks": acks} for acks in ["0", "1", "all"]})
def every_codec(stage: Stage, acks: str):
    stage.create_topic(1)
    reader = stage.reader({"check.crcs": True})
    for index, codec in enumerate(CODECS):
        # librdkafka sends as it is what does not shrink.
        values = [number * 50 for number in numbers(0, 100)]
        stage.publish(values, settings={"acks": acks, "compression.type": codec})
        messages = take(reader, len(values))
        expect_sequence(values_of(messages), values, codec)
        expect_equal(messages[0].offset(), 100 * index, f"the first offset with {codec}")


@scenario()
def binary_null_and_empty_contents(stage: Stage):
    now = int(time.time() * 1000)
    headers = [("twice", b"\0\xff"), ("twice", None), ("empty", b"")]
    records = [
        {"key": b"\0\xff", "value": b"\x80", "headers": headers, "timestamp": now},
        {"key": b"gone", "value": None, "headers": None, "timestamp": now - 5000},
        {"key": None, "value": b"", "headers": None, "timestamp": 1},
    ]
    stage.publish_records(records)
    for message, record in zip(take(stage.reader(), len(records)), records, strict=True):
        kind, timestamp = message.timestamp()
        got = {"key": message.key(), "value": message.value(), "headers": message.headers()}
        expect_equal(got | {"timestamp": timestamp}, record, "the record")
        expect_equal(kind, TIMESTAMP_CREATE_TIME, "the kind of timestamp")


@scenario()
def offsets_by_time_and_after_deleting_records(stage: Stage):
    start = int(time.time() * 1000)
    stage.publish_records([{"value": b"", "timestamp": start + 10 * index} for index in range(10)])
    reader = stage.consumer({"auto.offset.reset": "error"})
    for time_ms, offset in [(start - 1, 0), (start + 35, 4), (start + 91, OFFSET_END)]:
        (found,) = reader.offsets_for_times([TopicPartition(stage.topic, 0, time_ms)], PATIENCE_SECONDS)
        expect_equal(found.offset, offset, f"the offset at {time_ms - start} ms")

    deleted = outcome(stage.admin.delete_records([TopicPartition(stage.topic, 0, 6)]))
    expect_equal(deleted.low_watermark, 6, "the low watermark")
    expect_equal(reader.get_watermark_offsets(TopicPartition(stage.topic, 0)), (6, 10), "the watermarks")
    reader.assign([TopicPartition(stage.topic, 0, 5)])
    with expect_code(KafkaError._AUTO_OFFSET_RESET):
        take(reader, 1)


@scenario()
def an_idempotent_producer_loses_and_repeats_nothing_through_a_crash(stage: Stage):
    stage.use_own_server()
    stage.create_topic(1)
    producer = stage.producer({"enable.idempotence": True, "linger.ms": 0, "batch.num.messages": 5})
    offsets = []

    def send(number: int) -> None:
        producer.produce(
            stage.topic, b"%d" % number, on_delivery=lambda _, sent: offsets.append(sent.offset())
        )

    send(0)
    producer.flush(PATIENCE_SECONDS)
    crash = ThreadPoolExecutor(1).submit(stage.crash)
    count = 1
    while not crash.done():
        send(count)
        count += 1
        time.sleep(0.001)
    crash.result()
    producer.flush(PATIENCE_SECONDS)

    expect_sequence(offsets, range(count), "the receipts")
    reader = stage.reader()
    expect_sequence(values_of(take(reader, count)), numbers(0, count), "the records")
    expect_equal(reader.get_watermark_offsets(TopicPartition(stage.topic, 0)), (0, count), "the watermarks")
