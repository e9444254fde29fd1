"""Work shared between the calling thread and a pool of others."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from cartwheel.errors import CartwheelError

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _pool() -> ThreadPoolExecutor:
    """The process's one pool. Starting a thread takes as long as predicting thousands of rows."""
    return ThreadPoolExecutor(2 * (os.cpu_count() or 1), "cartwheel")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that this process may use, -2 all but one, and so on."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise CartwheelError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores + 1 + (n_jobs or -1))


class Threads:
    """Maps a function over items. Keep each call under a second, so that Ctrl-C is prompt."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self.count = thread_count(n_jobs)
        self._busy = False

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Results in the order of the items. The calling thread works too.

        A call made from within another stays on its thread, since the others are busy.
        """
        waiting = deque(enumerate(items))
        helper_count = min(self.count, len(waiting)) - 1
        if helper_count < 1 or self._busy:
            return [function(item) for _, item in waiting]
        results: list[Any] = [None] * len(waiting)

        def work() -> None:
            try:
                while True:
                    try:
                        index, item = waiting.popleft()
                    except IndexError:
                        return
                    results[index] = function(item)
            finally:
                waiting.clear()  # after a failure, the other threads take no more

        self._busy = True
        try:
            helpers = [_pool().submit(copy_context().run, work) for _ in range(helper_count)]
            work()
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        finally:
            self._busy = False
        return results


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
