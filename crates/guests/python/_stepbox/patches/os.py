"""Adds some of what WASI leaves out. The ways to start a program are there so that using one says why it fails."""

import errno
import os
import time
from typing import Any

from _stepbox import abi
from _stepbox.missing import refusal


def dup(file: int, /) -> int:
    copy = abi.call(abi.DUPLICATE, file)
    if copy < 0:
        # This raises the error for a file that is not open. The only other cause is the limit on open files.
        os.fstat(file)
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
    return copy


def get_terminal_size(file: int = 1, /) -> os.terminal_size:
    raise OSError(errno.ENOTTY, os.strerror(errno.ENOTTY))


def times() -> os.times_result:
    """WASI's own counts in nanoseconds, which CPython takes for hundredths of a second."""
    return os.times_result((time.process_time(), 0.0, 0.0, 0.0, time.monotonic()))


def apply(module: Any) -> None:
    module.dup = dup
    module.get_terminal_size = get_terminal_size
    module.times = times
    # The owner of every file here. platformdirs, which many packages use, imports it.
    module.getuid = lambda: 0
    for name in ("system", "popen", "execv", "execve"):
        setattr(module, name, refusal(f"starting a program (os.{name})"))
