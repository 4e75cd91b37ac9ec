"""Adds `tzset`, which scripts call after they have set `TZ` to UTC."""

from typing import Any


def tzset() -> None:
    """There is nothing to do, since `os.environ` takes no `TZ` other than UTC."""


def apply(module: Any) -> None:
    module.tzset = tzset
