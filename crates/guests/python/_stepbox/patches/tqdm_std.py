"""Turns off the thread that redraws slow bars. tqdm would warn that it cannot start."""

from typing import Any


def apply(module: Any) -> None:
    module.tqdm.monitor_interval = 0
