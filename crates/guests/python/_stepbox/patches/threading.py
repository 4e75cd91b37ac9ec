"""There is one thread: no other can start, and none can end a wait."""

import os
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


def apply(module: Any) -> None:
    # On Linux too, the main thread has the id of its process.
    module.get_native_id = os.getpid
    module.Thread.start = _start
    module.Condition.wait = _wait
