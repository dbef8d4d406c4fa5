"""What tests on a cluster have the official client do: `ACTION SERVICE_URL TOPIC [PID]...`."""

import os
import signal
import sys
from collections.abc import Iterable
from types import SimpleNamespace

import pulsar

from harness.checks import expect_equal, expect_error
from harness.ending import exit_at_once_on_failure
from harness.numbered import Publisher, payload_of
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


def resend_after_kill(stage: Stage, owner_pid: str) -> None:
    stage.subscribe().close()
    send_with_ids(stage, range(300))
    os.kill(int(owner_pid), signal.SIGKILL)
    send_with_ids(stage, range(200, 301))
    expect_equal(stage.rest_of(stage.subscribe()), list(range(301)), "what is stored")


def retry_after_failure(
    stage: Stage, one_bookie: str, other_bookie: str, owner_pid: str | None = None
) -> None:
    """The frozen bookies have the first try in their sockets, and store it when they wake."""
    bookie_pids = [one_bookie, other_bookie]
    stage.subscribe().close()
    producer = stage.client.create_producer(stage.topic, producer_name="writer", send_timeout_millis=2000)
    producer.send(payload_of(0), sequence_id=0)
    for pid in bookie_pids:
        os.kill(int(pid), signal.SIGSTOP)
    with expect_error(pulsar.Timeout):
        producer.send(payload_of(1), sequence_id=1)
    if owner_pid:
        os.kill(int(owner_pid), signal.SIGKILL)
    for pid in bookie_pids:
        os.kill(int(pid), signal.SIGCONT)
    producer.close()
    send_with_ids(stage, [1, 2])
    expect_equal(stage.rest_of(stage.subscribe()), [0, 1, 2], "what is stored")


def send_with_ids(stage: Stage, numbers: Iterable[int]) -> None:
    producer = stage.producer(producer_name="writer")
    for number in numbers:
        producer.send(payload_of(number), sequence_id=number)
    producer.close()


def round_trip(stage: Stage) -> None:
    stage.publish([1])
    expect_equal(stage.rest_of(stage.subscribe()), [1], "what arrived")


ACTIONS = {
    "publish-through-kill": publish_through_kill,
    "resend-after-kill": resend_after_kill,
    "retry-after-failure": retry_after_failure,
    "round-trip": round_trip,
}


def main(action: str, service_url: str, topic: str, *arguments: str) -> None:
    stage = Stage(SimpleNamespace(pulsar_url=service_url), seed=0)
    stage.topic = topic
    with exit_at_once_on_failure():
        ACTIONS[action](stage, *arguments)
        stage.client.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
