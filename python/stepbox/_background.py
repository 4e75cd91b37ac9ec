"""What the sandboxes of one process share: the engine, threads for plain callbacks, and a loop for async ones.

All threads are daemons, unlike those of `ThreadPoolExecutor`, so a tool that never returns cannot hold up the exit.
"""

import asyncio
import logging
import os
import threading
from collections import deque
from collections.abc import Callable

from . import _native

_MOST_THREADS = 256
_IDLE_SECONDS = 10


class Background:
    def __init__(self) -> None:
        self._lock = threading.Condition()
        self._engine: _native.Engine | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._jobs: deque[Callable[[], object]] = deque()
        self._threads = self._idle = 0

    def engine(self) -> _native.Engine:
        with self._lock:
            if self._engine is None:
                self._engine = _native.Engine("{}")
            return self._engine

    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="stepbox-loop", daemon=True).start()
            return self._loop

    def submit(self, job: Callable[[], object]) -> None:
        with self._lock:
            self._jobs.append(job)
            self._lock.notify()
            if len(self._jobs) > self._idle and self._threads < _MOST_THREADS:
                threading.Thread(target=self._work, name="stepbox-tool", daemon=True).start()
                self._threads += 1

    def _work(self) -> None:
        while job := self._next_job():
            try:
                job()
            except Exception:
                logging.getLogger("stepbox").exception("a callback could not be answered")
            # An idle thread must not keep the last tool alive.
            del job

    def _next_job(self) -> Callable[[], object] | None:
        with self._lock:
            self._idle += 1
            self._lock.wait_for(lambda: self._jobs, _IDLE_SECONDS)
            self._idle -= 1
            if self._jobs:
                return self._jobs.popleft()
            self._threads -= 1
            return None


# By process, since threads do not survive a fork. The parent's stays, because a child cannot safely take it apart.
_BY_PROCESS: dict[int, Background] = {}


def background() -> Background:
    process = os.getpid()
    return _BY_PROCESS.get(process) or _BY_PROCESS.setdefault(process, Background())
