"""Makes `ThreadPoolExecutor` do each piece of work at once, inside `submit`."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from _stepbox import inline_thread


def _submit(executor: Any, function: Callable[..., object], /, *arguments: object, **keywords: object) -> Future[Any]:
    if executor._shutdown:
        raise RuntimeError("cannot schedule new futures after shutdown")
    if not hasattr(executor, "_worker"):
        executor._worker = executor._create_worker_context()
        executor._worker.initialize()
    future: Future[Any] = Future()
    try:
        future.set_result(inline_thread.run(function, *arguments, **keywords))
    except BaseException as error:
        future.set_exception(error)
    return future


def apply(module: Any) -> None:
    module.ThreadPoolExecutor.submit = _submit
