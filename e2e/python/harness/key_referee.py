"""Judges a Key_Shared subscription by what its consumers report, from any thread."""

from collections import Counter, defaultdict
from threading import Lock


class KeyReferee:
    """Each key's messages are numbered from 0.

    Consumers report a receipt after it, and an acknowledgement or a departure before it. So a message is
    outstanding here for less time than at the broker, and any overlap seen here is real.
    """

    def __init__(self):
        self.faults: list[str] = []
        self.acknowledged = 0
        self.handovers = 0
        self._lock = Lock()
        self._outstanding: dict[str, Counter[str]] = defaultdict(Counter)
        self._last_receiver: dict[str, str] = {}
        self._next_due: Counter[str] = Counter()

    def received(self, consumer: str, key: str, number: int) -> None:
        with self._lock:
            for holder, keys in self._outstanding.items():
                if holder != consumer and keys[key] > 0:
                    self.faults.append(f"{consumer} got {key} #{number} while {holder} had the key")
            self._outstanding[consumer][key] += 1
            if self._last_receiver.get(key, consumer) != consumer:
                self.handovers += 1
            self._last_receiver[key] = consumer

    def acknowledging(self, consumer: str, key: str, number: int) -> None:
        with self._lock:
            if number != self._next_due[key]:
                self.faults.append(f"{consumer} acknowledged {key} #{number}, not #{self._next_due[key]}")
            self._next_due[key] = number + 1
            self._outstanding[consumer][key] -= 1
            self.acknowledged += 1

    def leaving(self, consumer: str) -> None:
        with self._lock:
            self._outstanding.pop(consumer, None)
