"""The `varve standalone` under test. The Vitest suite starts it, on the orders sent from here."""

import json
import os
import signal
from pathlib import Path

from harness.checks import expect_equal
from harness.control import Control
from harness.loopback import call

Settings = dict[str, object]


class Server:
    def __init__(self, control: Control, settings: Settings | None):
        self._control = control
        if settings is None:
            self._adopt(self._control.order("borrow"))
        else:
            self.start(settings)

    def start(self, settings: Settings) -> None:
        """Starts it on the data that it had, if any, and on new ports."""
        self._adopt(self._control.order("start", *(f"{key}={value}" for key, value in settings.items())))

    def restart(self) -> None:
        """Starts it as it was, so that clients find it again."""
        self._adopt(self._control.order("restart"))

    def secure(self) -> str:
        """Changes to a server that has TLS and takes tokens. Returns the file of the authority to trust."""
        details, _, authority = self._control.order("secure").rpartition("\n")
        self._adopt(details)
        return authority

    def token(self, role: str, seconds: int = 3600) -> str:
        return self._control.token(role, seconds)

    def grant(self, role: str, *actions: str) -> None:
        self._control.order("grant", role, *actions)

    def kill(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        expect_equal(self._control.order("await-exit"), "SIGKILL", "what ended the server")

    def terminate(self) -> None:
        os.kill(self._pid, signal.SIGTERM)
        expect_equal(self._control.order("await-exit"), "0", "the exit code after SIGTERM")

    def create_partitioned_topic(self, topic: str, partitions: int) -> None:
        url = f"{self.http_url}/admin/v2/persistent/public/default/{topic}/partitions"
        call("PUT", url, str(partitions))

    def request(self, method: str, path: str, body: object = None):
        """JSON both ways."""
        answer = call(method, self.http_url + path, "" if body is None else json.dumps(body))
        return json.loads(answer) if answer else None

    def _adopt(self, details: str) -> None:
        self.pulsar_url, self.http_url, directory, pid = details.split("\n")
        self.data_directory = Path(directory)
        self._pid = int(pid)
