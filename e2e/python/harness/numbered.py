"""Messages that carry a number, so that loss, repetition and disorder all show."""

from functools import partial

import pulsar

from harness.checks import PATIENCE_SECONDS, wait_until

SENTINEL = -1


def payload_of(number: int, padding: int = 0) -> bytes:
    return (b"%d" % number).ljust(padding)


def number_of(message: pulsar.Message) -> int:
    return int(message.data())


def place_of(message_id: pulsar.MessageId) -> tuple[int, int, int]:
    return (message_id.ledger_id(), message_id.entry_id(), message_id.batch_index())


class Publisher:
    """Sends without waiting, and keeps the receipts."""

    def __init__(self, producer: pulsar.Producer):
        self.producer = producer
        self.sent = 0
        self.receipts: dict[int, pulsar.MessageId] = {}
        self._failures: dict[int, pulsar.Result] = {}

    def send(self, number: int, padding: int = 0, **options) -> None:
        self.sent += 1
        self.producer.send_async(payload_of(number, padding), partial(self._answered, number), **options)

    def finish(self) -> dict[int, pulsar.MessageId]:
        """Closes the producer once every message has its receipt."""
        self.producer.flush()
        wait_until(lambda: self._failures or len(self.receipts) == self.sent, "the last receipts")
        assert not self._failures, f"sends failed: {self._failures!r:.300}"
        self.producer.close()
        return self.receipts

    def _answered(self, number: int, result: pulsar.Result, message_id: pulsar.MessageId) -> None:
        if result == pulsar.Result.Ok:
            # The id that a callback is given lives only as long as the call.
            self.receipts[number] = pulsar.MessageId(message_id.partition(), *place_of(message_id))
        else:
            self._failures[number] = result


def receive(source: pulsar.Consumer | pulsar.Reader, count: int) -> list[pulsar.Message]:
    take = source.read_next if isinstance(source, pulsar.Reader) else source.receive
    messages = []
    try:
        while len(messages) < count:
            messages.append(take(PATIENCE_SECONDS * 1000))
    except pulsar.Timeout:
        raise AssertionError(f"only {len(messages)} of {count} messages arrived") from None
    return messages


def receive_one(source: pulsar.Consumer | pulsar.Reader) -> pulsar.Message:
    return receive(source, 1)[0]


def receive_numbers(source: pulsar.Consumer | pulsar.Reader, count: int) -> list[int]:
    return [number_of(message) for message in receive(source, count)]


def receive_until_sentinel(source: pulsar.Consumer | pulsar.Reader) -> list[int]:
    return list(iter(lambda: number_of(receive_one(source)), SENTINEL))


def read_available(reader: pulsar.Reader) -> list[pulsar.Message]:
    messages = []
    while reader.has_message_available():
        messages.append(receive_one(reader))
    return messages


def available_numbers(reader: pulsar.Reader) -> list[int]:
    return [number_of(message) for message in read_available(reader)]
