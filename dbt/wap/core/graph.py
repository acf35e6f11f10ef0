"""Walks over graphs, which may have cycles."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def reachable(starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    """The starts, and everything that they lead to."""
    seen: set[T] = set()
    waiting = list(starts)
    while waiting:
        if (each := waiting.pop()) not in seen:
            seen.add(each)
            waiting += neighbours(each)
    return seen
