"""Runs requests side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


PARALLEL_REQUESTS = 16


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """For requests to object storage, whose time is nearly all waiting."""
    listed = list(items)
    if len(listed) < 2:
        return [work(each) for each in listed]
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(work, listed))
