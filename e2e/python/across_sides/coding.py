"""Bytes as they go in JSON."""

from base64 import b64decode, b64encode


def decoded(text: str | None) -> bytes | None:
    return None if text is None else b64decode(text)


def encoded(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()
