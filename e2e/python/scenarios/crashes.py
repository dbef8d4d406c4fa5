"""The server goes down in mid-publish."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

from harness.checks import expect_equal, expect_sequence, wait_until
from harness.numbered import Publisher, available_numbers, number_of, payload_of, place_of, read_available
from harness.scenario import scenario

KILLS = 20
SMALL_SEGMENTS = {"segment.bytes": 16 * 1024}


def padding_of(number):
    return number * 37 % 2000


def publish_until_killed(stage, numbers, batch):
    """Nothing is sent after the kill, so whatever then lacks a receipt was in flight when it landed."""
    publisher = Publisher(stage.producer(batch))
    goal = stage.random.randint(50, 1500)
    while len(publisher.receipts) < goal:
        number = next(numbers)
        publisher.send(number, padding_of(number))
    stage.server.kill()
    wait_until(lambda: not publisher.producer.is_connected(), "the last receipts to be read")
    return publisher


@scenario(own_server=True)
def every_message_with_a_receipt_survives_20_kills_in_mid_publish(stage):
    numbers = count()
    receipts = {}
    kills_in_flight = 0
    for attempt in range(2 * KILLS):
        batch = 5 if attempt % 4 >= 2 else 0
        publisher = publish_until_killed(stage, numbers, batch)
        receipts.update(publisher.receipts)
        # Less than a batch may never have left the client. Such a kill proves nothing, and is not counted.
        if publisher.sent - len(publisher.receipts) >= max(batch, 1):
            kills_in_flight += 1
        stage.server.start(SMALL_SEGMENTS if attempt % 2 == 0 else {})
        stage.reconnect()
        if kills_in_flight == KILLS:
            break
    expect_equal(kills_in_flight, KILLS, "the kills that landed with sends in flight")

    messages = read_available(stage.reader())
    stored = {number_of(message): message for message in messages}
    expect_equal(sorted(receipts.keys() - stored.keys()), [], "messages that had a receipt and are gone")
    expect_sequence(map(number_of, messages), sorted(stored), "the order, with no repeats")
    for number, message in stored.items():
        expect_equal(message.data(), payload_of(number, padding_of(number)), f"the payload of {number}")
    for number, receipt in receipts.items():
        expect_equal(place_of(stored[number].message_id()), place_of(receipt), f"the id of {number}")
    places = [place_of(message.message_id()) for message in messages]
    expect_sequence(places, sorted(set(places)), "the ids, which must rise")


def publish_through(stage, take_down, outages):
    """One producer sends without a break while the server goes down and up. Returns its receipts."""
    publisher = Publisher(stage.producer())
    enough = Event()

    def keep_sending():
        while not enough.is_set():
            publisher.send(publisher.sent)

    def await_progress():
        goal = len(publisher.receipts) + stage.random.randint(500, 2000)
        wait_until(lambda: len(publisher.receipts) >= goal, "the producer to get further")

    sender = ThreadPoolExecutor(1).submit(keep_sending)
    for _ in range(outages):
        await_progress()
        take_down()
        stage.server.restart()
    await_progress()
    enough.set()
    sender.result()
    return publisher.finish()


@scenario(own_server=True)
def sigterm_in_mid_publish_loses_and_repeats_nothing(stage):
    consumer = stage.subscribe()
    receipts = publish_through(stage, stage.server.terminate, outages=2)
    stored = available_numbers(stage.reader())
    expect_sequence(stored, range(len(receipts)), "what is stored")
    expect_sequence(stage.rest_of(consumer), range(len(receipts)), "what a consumer from before it all gets")


@scenario(settings=SMALL_SEGMENTS)
def a_producer_carries_on_after_a_kill_and_sends_again_what_had_no_receipt(stage):
    receipts = publish_through(stage, stage.server.kill, outages=2)
    stored = {
        place_of(message.message_id()): number_of(message) for message in read_available(stage.reader())
    }
    # A message that was stored just before the kill, and not yet answered, is there twice.
    expect_sequence(dict.fromkeys(stored.values()), range(len(receipts)), "the first copy of each message")
    at_receipts = (stored.get(place_of(receipt)) for receipt in receipts.values())
    expect_sequence(at_receipts, receipts, "what is stored under the receipts' ids")
