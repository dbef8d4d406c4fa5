"""How a function's name and its variants become the titles of tests."""

from collections.abc import Callable, Iterator
from functools import partial

Variants = dict[str, dict] | None


def titled(function: Callable, variants: Variants, taken: dict) -> Iterator[tuple[str, Callable]]:
    """Gives it once for each variant's keyword arguments. A title that is taken would hide a scenario."""
    name = function.__name__.replace("_", " ")
    for label, arguments in (variants or {"": {}}).items():
        title = f"{name}: {label}" if label else name
        assert title not in taken, f"two scenarios have the title {title}"
        yield title, partial(function, **arguments)
