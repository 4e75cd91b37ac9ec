"""There is one thread: no other can start, and none can end a wait."""

import _thread
import time
from typing import Any

from _stepbox.errors import unsupported


def _start(thread: object) -> None:
    raise unsupported("starting a thread (threading.Thread.start)")


def _wait(condition: Any, timeout: float | None = None) -> bool:
    """Events, semaphores, queues and futures all wait through this."""
    if not condition._is_owned():
        raise RuntimeError("cannot wait on un-acquired lock")
    if timeout is None:
        raise unsupported("waiting for another thread (threading.Condition.wait with no timeout)")
    time.sleep(max(timeout, 0))
    return False


class Lock:
    """The interpreter's own lock traps when it is asked to wait for ever."""

    __module__ = "threading"

    def __init__(self) -> None:
        self._lock = _thread.allocate_lock()

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if not blocking or not self._lock.locked():
            return self._lock.acquire(blocking, timeout)
        if timeout == -1:
            raise unsupported("waiting for another thread (threading.Lock.acquire of a lock that is already held)")
        time.sleep(timeout)
        return False

    def release(self) -> None:
        self._lock.release()

    def locked(self) -> bool:
        return self._lock.locked()

    __enter__ = acquire

    def __exit__(self, *_exception: object) -> None:
        self._lock.release()


def apply(module: Any) -> None:
    module.Lock = Lock
    module.Thread.start = _start
    module.Condition.wait = _wait
