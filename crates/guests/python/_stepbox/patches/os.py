"""Adds what WASI leaves out: `dup`, `getuid`, and the ways to start a program, so that using one says why it fails."""

import os
from typing import Any

from _stepbox import abi
from _stepbox.missing import refusal


def dup(file: int, /) -> int:
    copy = abi.call(abi.DUPLICATE, file)
    if copy < 0:
        raise OSError(-copy, os.strerror(-copy))
    return copy


def apply(module: Any) -> None:
    module.dup = dup
    # The owner of every file here. platformdirs, which many packages use, imports it.
    module.getuid = lambda: 0
    for name in ("system", "popen", "execv", "execve"):
        setattr(module, name, refusal(f"starting a program (os.{name})"))
