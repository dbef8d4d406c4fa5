"""Readers start where they are told, know when they have caught up, and outlive the server."""

from pulsar import MessageId

from harness.checks import expect_equal, expect_sequence
from harness.numbered import available_numbers, place_of, receive_numbers
from harness.scenario import BATCHED_OR_NOT, scenario


@scenario(BATCHED_OR_NOT)
def from_the_earliest_it_knows_when_it_has_caught_up(stage, batch):
    reader = stage.reader(receiver_queue_size=5)
    expect_sequence(available_numbers(reader), [], "an empty topic")
    stage.publish(range(25), batch)
    expect_sequence(available_numbers(reader), range(25), "the first messages")
    stage.publish([25], batch)
    expect_sequence(available_numbers(reader), [25], "one more")


@scenario(BATCHED_OR_NOT)
def from_the_latest_it_gets_only_what_is_new(stage, batch):
    stage.publish(range(25), batch)
    reader = stage.reader(MessageId.latest)
    expect_sequence(available_numbers(reader), [], "the old messages")
    stage.publish(range(25, 30), batch)
    expect_sequence(available_numbers(reader), range(25, 30), "the new messages")


@scenario(BATCHED_OR_NOT)
def from_the_latest_inclusive_it_gets_the_last_message(stage, batch):
    stage.publish(range(25), batch)
    reader = stage.reader(MessageId.latest, start_message_id_inclusive=True)
    expect_sequence(available_numbers(reader), [24], "the messages")


@scenario(BATCHED_OR_NOT)
def from_an_id_it_starts_at_or_after_that_message(stage, batch):
    ids = stage.publish(range(30), batch)
    # The first, a middle and the last message, both of a batch and of the topic.
    for start in [0, 10, 14, 19, 29]:
        inclusive = stage.reader(ids[start], start_message_id_inclusive=True)
        expect_sequence(available_numbers(inclusive), range(start, 30), f"from {start}, inclusive")
        exclusive = stage.reader(ids[start])
        expect_sequence(available_numbers(exclusive), range(start + 1, 30), f"from {start}, exclusive")


@scenario()
def it_carries_on_across_crashes_with_no_gap_or_repeat(stage):
    stage.publish(range(20), batch=10)
    stage.publish(range(20, 40))
    ids = stage.publish(range(40, 60), batch=10)
    # A reconnecting reader makes up an id for its place, differently at each kind of boundary.
    readers = {place: stage.reader(receiver_queue_size=15) for place in [0, 5, 10, 20, 25, 40, 60]}
    for place, reader in readers.items():
        expect_sequence(receive_numbers(reader, place), range(place), "before the crash")

    stage.server.kill()
    stage.server.restart()
    stage.publish(range(60, 70), batch=10)
    for place, reader in readers.items():
        expect_sequence(stage.rest_of(reader), range(place, 70), f"the reader that was at {place}")
    expect_sequence(stage.rest_of(stage.reader(ids[44])), range(45, 70), "from an id of before the crash")


@scenario(BATCHED_OR_NOT)
def the_last_message_id_is_that_of_the_last_receipt(stage, batch):
    consumer = stage.subscribe()
    expect_equal(consumer.get_last_message_id().entry_id(), -1, "the last entry of an empty topic")
    ids = stage.publish(range(25), batch)
    expect_equal(place_of(consumer.get_last_message_id()), place_of(ids[24]), "the last id")
