"""Makes `ThreadPool`, and so `multiprocessing.dummy.Pool`, do each piece of work as soon as it is given."""

import os
from collections.abc import Callable, Iterable
from multiprocessing.pool import CLOSE, RUN, TERMINATE
from typing import Any

from _stepbox import inline_thread

# The number of its job, its place in that job, and the call.
type Task = tuple[int, int, Callable[..., object], Iterable[object], dict[str, object]]


class _TaskQueue:
    """All of a pool's methods put their tasks here. It gives each outcome to the result that waits for it."""

    def __init__(self, results: dict[int, Any]) -> None:
        self._results = results

    def put(self, batch: tuple[Iterable[Task], Callable[[int], None] | None]) -> None:
        tasks, set_length = batch
        count = 0
        for job, index, function, arguments, keywords in tasks:
            count += 1
            try:
                outcome = True, inline_thread.run(function, *arguments, **keywords)
            except Exception as error:
                outcome = False, error
            if job in self._results:
                self._results[job]._set(index, outcome)
        if set_length:
            set_length(count)


def _init(
    pool: Any,
    processes: int | None = None,
    initializer: Callable[..., object] | None = None,
    initargs: Iterable[object] = (),
) -> None:
    # `__del__` reads it, even if this fails.
    pool._state = TERMINATE
    pool._processes = (os.process_cpu_count() or 1) if processes is None else processes
    if pool._processes < 1:
        raise ValueError("Number of processes must be at least 1")
    if initializer is not None:
        if not callable(initializer):
            raise TypeError("initializer must be a callable")
        inline_thread.run(initializer, *initargs)
    # Only its length is used, to cut the work into chunks.
    pool._pool = range(pool._processes)
    pool._cache = {}
    pool._taskqueue = _TaskQueue(pool._cache)
    pool._state = RUN


def _close(pool: Any) -> None:
    if pool._state == RUN:
        pool._state = CLOSE


def _terminate(pool: Any) -> None:
    pool._state = TERMINATE


def _join(pool: Any) -> None:
    if pool._state == RUN:
        raise ValueError("Pool is still running")


def apply(module: Any) -> None:
    module.ThreadPool.__init__ = _init
    module.ThreadPool.close = _close
    module.ThreadPool.terminate = _terminate
    module.ThreadPool.join = _join
