"""The decorator that makes a function a scenario."""

from collections.abc import Callable

from harness.titles import Variants, titled
from kafka_harness.stage import Stage

SCENARIOS: dict[str, Callable[[Stage], None]] = {}


def scenario(variants: Variants = None):
    def register(function):
        SCENARIOS.update(titled(function, variants, SCENARIOS))
        return function

    return register
