"""HTTP calls to loopback, past any proxy."""

from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

_WITHOUT_PROXY = build_opener(ProxyHandler({}))


def call(method: str, url: str, body: str) -> str:
    request = Request(url, body.encode(), {"Content-Type": "application/json"}, method=method)
    try:
        with _WITHOUT_PROXY.open(request) as response:
            return response.read().decode()
    except HTTPError as error:
        raise AssertionError(f"{method} {url} failed: {error.read().decode()}") from None
