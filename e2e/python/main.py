"""Lists or plays the scenarios of one module in `scenarios`. The Vitest suite runs this."""

import faulthandler
import importlib
import os
import sys
import traceback

from harness.scenario import SCENARIOS
from harness.server import Server
from harness.stage import Stage

HANG_SECONDS = 240


def play(title: str, control_url: str, seed: str) -> None:
    faulthandler.enable()
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    chosen = SCENARIOS[title]
    try:
        stage = Stage(Server(control_url, chosen.settings), int(seed))
        chosen.play(stage)
        stage.client.close()
    except Exception:
        traceback.print_exc()
        # An orderly exit would wait for clients whose server may be gone.
        os._exit(1)


def main(action: str, group: str, *arguments: str) -> None:
    importlib.import_module(f"scenarios.{group}")
    if action == "list":
        print("\n".join(SCENARIOS))
    else:
        play(*arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
