"""Keeps Python's garbage collector from walking all of dbt, pyspark and the manifest again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_YOUNG_OBJECTS = 100_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """The host's own setting comes back afterwards, as dbt may be running inside another program."""
    young, *older = gc.get_threshold()
    gc.set_threshold(young and max(young, _YOUNG_OBJECTS), *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)
