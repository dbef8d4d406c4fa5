"""Plays the scenarios in `kafka_scenarios` that the Vitest suite asks for, each on a thread of its own."""

import importlib
import pkgutil
import sys
import threading
import traceback

import kafka_scenarios
from harness.control import Control
from kafka_harness.scenario import SCENARIOS
from kafka_harness.stage import Stage


def play(control: Control, title: str) -> None:
    failure = ""
    try:
        with Stage(control) as stage:
            SCENARIOS[title](stage)
    except Exception:
        failure = traceback.format_exc()
    control.order("verdict", title, failure)


def main(control_url: str) -> None:
    for module in pkgutil.iter_modules(kafka_scenarios.__path__):
        importlib.import_module(f"kafka_scenarios.{module.name}")
    control = Control(control_url)
    control.order("offer", *SCENARIOS)
    while True:
        threading.Thread(target=play, args=(control, control.order("next"))).start()


if __name__ == "__main__":
    main(sys.argv[1])
