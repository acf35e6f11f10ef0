"""Runs requests side by side."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


PARALLEL_REQUESTS = 16
_FEW = 3


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """For requests to object storage, whose time is nearly all waiting."""
    listed = list(items)
    if len(listed) < 2:
        return [work(each) for each in listed]
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(work, listed))


def few_at_a_time(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """For results that are too large to hold all at once."""
    listed = list(items)
    for start in range(0, len(listed), _FEW):
        yield from in_parallel(work, listed[start : start + _FEW])
