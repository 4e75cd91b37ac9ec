"""Does at once the work that a pool would give to another thread."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context
from typing import Any


@contextmanager
def _outside_event_loop() -> Iterator[None]:
    """A thread has no running loop, so its work may call `asyncio.run`."""
    asyncio: Any = sys.modules.get("asyncio")
    loop = asyncio and asyncio._get_running_loop()
    if loop is None:
        yield
        return
    task = asyncio.tasks._swap_current_task(loop, None)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
        asyncio.set_event_loop(loop)
        asyncio.tasks._swap_current_task(loop, task)


def run[T](function: Callable[..., T], /, *arguments: object, **keywords: object) -> T:
    """Like a thread, the work does not see its caller's context variables."""
    with _outside_event_loop():
        return Context().run(function, *arguments, **keywords)
