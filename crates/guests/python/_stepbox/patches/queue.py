"""The interpreter's own `SimpleQueue` traps when it is asked to wait."""

from typing import Any


def apply(module: Any) -> None:
    module.SimpleQueue = module._PySimpleQueue
