"""Sends orders to the Vitest suite, which runs the servers."""

from harness.loopback import call


class Control:
    def __init__(self, url: str):
        self._url = url

    def order(self, order: str, *lines: str) -> str:
        return call("POST", f"{self._url}/{order}", "\n".join(lines))

    def token(self, role: str, seconds: int = 3600) -> str:
        return self.order("token", role, str(seconds))
