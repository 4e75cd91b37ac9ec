"""Adds what WASI leaves out."""

from typing import Any


def tzset() -> None:
    """There is nothing to do, since `os.environ` takes no `TZ` other than UTC."""


def apply(module: Any) -> None:
    module.tzset = tzset
    module.thread_time = module.process_time
    module.thread_time_ns = module.process_time_ns
