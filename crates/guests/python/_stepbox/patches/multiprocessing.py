"""No other process can be started, and nothing can be shared with one."""

from typing import Any

from _stepbox.missing import refusal

_REFUSED = (
    "Array",
    "Barrier",
    "BoundedSemaphore",
    "Condition",
    "Event",
    "JoinableQueue",
    "Lock",
    "Manager",
    "Pipe",
    "Pool",
    "Queue",
    "RLock",
    "Semaphore",
    "SimpleQueue",
    "Value",
)


def apply(module: Any) -> None:
    module.process.BaseProcess.start = refusal("multiprocessing.Process.start")
    for name in _REFUSED:
        for owner in (module, module.context.BaseContext):
            setattr(owner, name, refusal(f"multiprocessing.{name}"))
