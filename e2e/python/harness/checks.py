"""Assertions whose messages say what went wrong, even among 100,000 values."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

PATIENCE_SECONDS = 60
_SHORTEST_PAUSE_SECONDS = 0.005
_LONGEST_PAUSE_SECONDS = 0.1
_SHOWN = 5


def expect_equal(actual: object, expected: object, what: str) -> None:
    assert actual == expected, f"{what}: expected {expected!r:.300}, got {actual!r:.300}"


def expect_sequence(actual: Iterable, expected: Iterable, what: str) -> None:
    actual, expected = list(actual), list(expected)
    if actual == expected:
        return
    differences = (index for index, (a, b) in enumerate(zip(actual, expected, strict=False)) if a != b)
    index = next(differences, min(len(actual), len(expected)))
    shown = slice(index, index + _SHOWN)
    raise AssertionError(
        f"{what}: from position {index} expected {expected[shown]!r:.300}, got {actual[shown]!r:.300} "
        f"({len(expected)} expected in all, {len(actual)} got)"
    )


def expect_each_once(actual: Iterable, expected: Iterable, what: str) -> None:
    got, wanted = Counter(actual), Counter(expected)
    missing, surplus = sorted((wanted - got).elements()), sorted((got - wanted).elements())
    assert got == wanted, (
        f"{what}: {len(missing)} missing, such as {missing[:_SHOWN]}; "
        f"{len(surplus)} repeated or unexpected, such as {surplus[:_SHOWN]}"
    )


@contextmanager
def expect_error(expected: type[Exception]) -> Iterator[None]:
    try:
        yield
    except expected:
        return
    raise AssertionError(f"expected {expected.__name__}, but it succeeded")


def wait_until(condition: Callable[[], object], what: str) -> None:
    """Asking costs a request or a walk of the disk, so the longer it has waited, the less often it asks."""
    start = time.monotonic()
    while not condition():
        waited = time.monotonic() - start
        assert waited < PATIENCE_SECONDS, f"gave up waiting for {what}"
        time.sleep(min(_SHORTEST_PAUSE_SECONDS + waited / 20, _LONGEST_PAUSE_SECONDS))
