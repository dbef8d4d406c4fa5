"""Ends a program whose scenario has failed."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def exit_at_once_on_failure() -> Iterator[None]:
    """An orderly exit would wait for clients whose server may be gone."""
    try:
        yield
    except Exception:
        traceback.print_exc()
        os._exit(1)
