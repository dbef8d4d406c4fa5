"""Lists or plays the scenarios of one module in `scenarios`. The Vitest suite runs this."""

import faulthandler
import importlib
import sys

from harness.control import Control
from harness.ending import exit_at_once_on_failure
from harness.scenario import SCENARIOS
from harness.server import Server
from harness.stage import Stage

HANG_SECONDS = 240


def play(title: str, control_url: str, seed: str) -> None:
    faulthandler.enable()
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    chosen = SCENARIOS[title]
    with exit_at_once_on_failure():
        stage = Stage(Server(Control(control_url), chosen.settings), int(seed))
        chosen.play(stage)
        stage.client.close()


def main(action: str, group: str, *arguments: str) -> None:
    importlib.import_module(f"scenarios.{group}")
    if action == "list":
        print("\n".join(SCENARIOS))
    else:
        play(*arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
