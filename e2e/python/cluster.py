"""What the cluster's smoke test has the official client do: `ACTION SERVICE_URL TOPIC [PID]`."""

import os
import signal
import sys
import traceback
from types import SimpleNamespace

from harness.checks import expect_equal
from harness.numbered import Publisher
from harness.stage import Stage

MESSAGES = 2000


def publish_through_kill(stage: Stage, owner_pid: str) -> None:
    consumer = stage.subscribe()
    stage.publish(range(MESSAGES // 2))
    publisher = Publisher(stage.producer())
    for number in range(MESSAGES // 2, MESSAGES):
        publisher.send(number)
        if number == MESSAGES * 3 // 4:
            os.kill(int(owner_pid), signal.SIGKILL)
    publisher.finish()
    first_arrivals = list(dict.fromkeys(stage.rest_of(consumer)))
    expect_equal(first_arrivals, list(range(MESSAGES)), "what arrived")


def round_trip(stage: Stage) -> None:
    stage.publish([1])
    expect_equal(stage.rest_of(stage.subscribe()), [1], "what arrived")


def main(action: str, service_url: str, topic: str, *arguments: str) -> None:
    stage = Stage(SimpleNamespace(pulsar_url=service_url), seed=0)
    stage.topic = topic
    try:
        {"publish-through-kill": publish_through_kill, "round-trip": round_trip}[action](stage, *arguments)
        stage.client.close()
    except Exception:
        traceback.print_exc()
        # An orderly exit would wait for clients whose server may be gone.
        os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
