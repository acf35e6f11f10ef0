"""Walks over graphs, which may have cycles."""

from collections.abc import Callable, Iterable


def reachable(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    """The starts, and everything that they lead to."""
    seen: set[str] = set()
    waiting = list(starts)
    while waiting:
        if (each := waiting.pop()) not in seen:
            seen.add(each)
            waiting += neighbours(each)
    return seen
