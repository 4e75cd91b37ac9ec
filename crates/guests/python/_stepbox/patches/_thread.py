"""The interpreter's own lock traps when it is asked to wait. `threading.Lock` is this one too."""

import time
from _thread import allocate_lock as allocate_native
from typing import Any

from _stepbox.errors import unsupported


class Lock:
    __module__ = "_thread"
    __qualname__ = "lock"
    __slots__ = ("__weakref__", "_lock")

    def __init__(self) -> None:
        self._lock = allocate_native()

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if not blocking or not self._lock.locked():
            return self._lock.acquire(blocking, timeout)
        if timeout == -1:
            raise unsupported("waiting for another thread (acquiring a lock that is already held)")
        time.sleep(timeout)
        return False

    def release(self) -> None:
        self._lock.release()

    def locked(self) -> bool:
        return self._lock.locked()

    __enter__ = acquire_lock = acquire
    release_lock = release
    locked_lock = locked

    def __exit__(self, *_exception: object) -> None:
        self._lock.release()

    def __repr__(self) -> str:
        return repr(self._lock)


def apply(module: Any) -> None:
    Lock.__name__ = "lock"
    module.LockType = module.lock = module.allocate_lock = module.allocate = Lock
