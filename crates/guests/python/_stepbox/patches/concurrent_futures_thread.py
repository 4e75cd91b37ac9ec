"""Makes `ThreadPoolExecutor` do each piece of work at once, inside `submit`."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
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


def _submit(executor: Any, function: Callable[..., object], /, *arguments: object, **keywords: object) -> Future[Any]:
    if executor._shutdown:
        raise RuntimeError("cannot schedule new futures after shutdown")
    if not hasattr(executor, "_worker"):
        executor._worker = executor._create_worker_context()
        executor._worker.initialize()
    future: Future[Any] = Future()
    try:
        with _outside_event_loop():
            future.set_result(Context().run(function, *arguments, **keywords))
    except BaseException as error:
        future.set_exception(error)
    return future


def apply(module: Any) -> None:
    module.ThreadPoolExecutor.submit = _submit
