"""The decorator that makes a function a scenario."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from harness.server import Settings
from harness.stage import Stage

BATCHED_OR_NOT = {"unbatched": {"batch": 0}, "batched": {"batch": 10}}


@dataclass(frozen=True)
class Scenario:
    play: Callable[[Stage], None]
    settings: Settings | None


SCENARIOS: dict[str, Scenario] = {}


def scenario(variants: dict[str, dict] | None = None, settings: Settings | None = None):
    """Registers the function under its name, once for each variant's keyword arguments.

    With `settings` it gets a server of its own. Without, it borrows one, and must leave it running.
    """

    def register(function):
        title = function.__name__.replace("_", " ")
        if variants is None:
            SCENARIOS[title] = Scenario(function, settings)
        else:
            for label, arguments in variants.items():
                SCENARIOS[f"{title}: {label}"] = Scenario(partial(function, **arguments), settings)
        return function

    return register
