"""The decorator that makes a function a scenario."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.server import Settings
from harness.stage import Stage
from harness.titles import Variants, titled

BATCHED_OR_NOT = {"unbatched": {"batch": 0}, "batched": {"batch": 10}}


@dataclass(frozen=True)
class Scenario:
    play: Callable[[Stage], None]
    settings: Settings | None


SCENARIOS: dict[str, Scenario] = {}


def scenario(variants: Variants = None, settings: Settings | None = None, own_server: bool = False):
    """Without `settings` or `own_server` it borrows a server, and must leave that running."""
    if own_server:
        settings = settings or {}

    def register(function):
        for title, play in titled(function, variants, SCENARIOS):
            SCENARIOS[title] = Scenario(play, settings)
        return function

    return register
