"""Runs requests side by side."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


PARALLEL_REQUESTS = 16
_FEW = 3
_MANY = 4 * PARALLEL_REQUESTS
_QUICK_SECONDS = 0.001


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """For requests to object storage, whose time is nearly all waiting."""
    listed = list(items)
    if len(listed) < 2:
        return [work(each) for each in listed]
    done = _while_quick(work, listed) if len(listed) > _MANY else []
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return [*done, *pool.map(work, listed[len(done) :])]


def _while_quick(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """On a local disk nothing waits, and threads take five times as long, as they fight for Python's lock."""
    done: list[R] = []
    started = time.perf_counter()
    for each in items:
        done.append(work(each))
        if time.perf_counter() - started > _QUICK_SECONDS * (len(done) + 10):
            break
    return done


def few_at_a_time(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """For results that are too large to hold all at once."""
    listed = list(items)
    for start in range(0, len(listed), _FEW):
        yield from in_parallel(work, listed[start : start + _FEW])
