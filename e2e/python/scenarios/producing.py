"""Deduplication, access modes, encryption, and topics that end, grow or store nothing."""

import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import pulsar
from pulsar import CompressionType, ConsumerType, ProducerAccessMode

from harness.checks import (
    PATIENCE_SECONDS,
    expect_each_once,
    expect_equal,
    expect_error,
    expect_sequence,
    wait_until,
)
from harness.numbered import Publisher, number_of, payload_of, receive_numbers, receive_one
from harness.own_namespace import OwnNamespace
from harness.scenario import BATCHED_OR_NOT, scenario


@scenario(BATCHED_OR_NOT, own_server=True)
def with_deduplication_a_kill_in_mid_publish_repeats_nothing(stage, batch):
    OwnNamespace(stage, deduplication=True)
    stage.subscribe().close()
    publisher = Publisher(stage.producer(batch, producer_name="writer", compression_type=CompressionType.LZ4))
    for number in range(4000):
        publisher.send(number)
        if number == 3000:
            stage.server.kill()
    stage.server.restart()
    publisher.finish()

    producer = stage.producer(producer_name="writer")
    expect_equal(producer.last_sequence_id(), 3999, "the last sequence id")
    for number in range(3900, 4000):
        producer.send(payload_of(number), sequence_id=number)
    expect_sequence(stage.rest_of(stage.subscribe()), range(4000), "what is stored")


@scenario(own_server=True)
def with_deduplication_kills_between_chunks_cost_no_message(stage):
    OwnNamespace(stage, deduplication=True)
    stage.subscribe().close()
    publisher = Publisher(stage.producer(chunking_enabled=True))
    for first in (0, 3):
        for number in range(first, first + 3):
            publisher.send(number, padding=12 * 2**20)
        wait_until(lambda first=first: first in publisher.receipts, "a receipt")
        stage.server.kill()
        stage.server.restart()
    publisher.finish()
    expect_sequence(stage.rest_of(stage.subscribe()), range(6), "what is stored")


@scenario()
def batching_by_key_loses_nothing_to_deduplication(stage):
    OwnNamespace(stage, deduplication=True)
    consumer = stage.subscribe()
    by_key = {"batching_type": pulsar.BatchingType.KeyBased, "key_of": lambda number: str(number % 3)}
    stage.publish(range(100), batch=10, **by_key)
    expect_each_once(stage.rest_of(consumer), range(100), "what is stored")


@scenario(own_server=True)
def an_exclusive_producer_holds_through_a_kill_until_it_is_fenced(stage):
    holder = stage.producer(access_mode=ProducerAccessMode.Exclusive)
    stage.server.kill()
    stage.server.restart()
    holder.send(payload_of(0))
    with expect_error(pulsar.ProducerBusy):
        stage.producer()

    usurper = stage.producer(access_mode=ProducerAccessMode.ExclusiveWithFencing)
    with expect_error(pulsar.PulsarException):
        holder.send(payload_of(-2))
    usurper.send(payload_of(1))
    usurper.close()
    expect_sequence(stage.rest_of(stage.subscribe()), [0, 1], "what is stored")


@scenario()
def a_producer_waits_for_its_turn(stage):
    holder = stage.producer(access_mode=ProducerAccessMode.Exclusive)
    waiter = ThreadPoolExecutor().submit(stage.producer, access_mode=ProducerAccessMode.WaitForExclusive)
    assert not wait([waiter], timeout=0.3).done, "a second producer got in"
    holder.close()
    waiter.result(PATIENCE_SECONDS).send(payload_of(0))


@scenario(own_server=True)
def a_terminated_topic_stays_so_through_a_crash(stage):
    namespace = OwnNamespace(stage)
    stage.subscribe().close()
    stage.publish([0, 1])
    namespace.on_topic("POST", "terminate")
    stage.crash()
    with expect_error(pulsar.TopicTerminated):
        stage.producer()
    expect_sequence(receive_numbers(stage.subscribe(), 2), [0, 1], "what is left to read")


@scenario()
def a_new_partition_keeps_what_is_published_before_its_consumer_comes(stage):
    namespace = OwnNamespace(stage)
    namespace.on_topic("PUT", "partitions", 1)
    stage.subscribe().close()
    namespace.on_topic("POST", "partitions", 3)
    stage.publish([7], topic=f"{stage.topic}-partition-2")
    consumer = stage.subscribe(initial_position=pulsar.InitialPosition.Latest)
    expect_equal(number_of(receive_one(consumer)), 7, "the new partition's first message")


@contextmanager
def fresh_keys():
    with TemporaryDirectory() as folder:
        public, private = f"{folder}/public.pem", f"{folder}/private.pem"
        for command in [["genrsa", "-out", private], ["rsa", "-in", private, "-pubout", "-out", public]]:
            subprocess.run(["openssl", *command], check=True, capture_output=True)
        yield pulsar.CryptoKeyReader(public, private)


@scenario(BATCHED_OR_NOT)
def encrypted_messages_pass_through(stage, batch):
    with fresh_keys() as keys:
        consumer = stage.subscribe(ConsumerType.KeyShared, crypto_key_reader=keys)
        stage.publish(range(20), batch, key_of=str, encryption_key="key", crypto_key_reader=keys)
        expect_sequence(receive_numbers(consumer, 20), range(20), "what was decrypted")


@scenario()
def a_non_persistent_topic_reaches_those_who_are_connected(stage):
    stage.topic = f"non-persistent://public/default/{stage.topic}"
    stage.publish([0])
    consumer = stage.subscribe()
    stage.publish([1, 2])
    expect_sequence(stage.rest_of(consumer), [1, 2], "what arrived")
