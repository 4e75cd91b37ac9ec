"""`select.select` and `select.poll`."""

import errno
import operator
import os
from collections.abc import Iterable
from typing import Any

from _stepbox.net import descriptors
from _stepbox.net.deadline import wait_for
from _stepbox.net.failures import os_error

# The numbers are those of Linux.
POLLIN, POLLPRI, POLLOUT, POLLERR, POLLHUP, POLLNVAL = 0x1, 0x2, 0x4, 0x8, 0x10, 0x20
POLLRDNORM, POLLRDBAND, POLLWRNORM, POLLWRBAND, POLLRDHUP = 0x40, 0x80, 0x100, 0x200, 0x2000
_READABLE = POLLIN | POLLRDNORM
_WRITABLE = POLLOUT | POLLWRNORM


def _number_of(file: Any) -> int:
    if not isinstance(file, int) and not hasattr(file, "fileno"):
        raise TypeError("argument must be an int, or have a fileno() method.")
    number = file if isinstance(file, int) else file.fileno()
    if not isinstance(number, int):
        raise TypeError("fileno() returned a non-integer")
    if number < 0:
        raise ValueError(f"file descriptor cannot be a negative integer ({number})")
    return number


def events_of(number: int, wanted: int) -> int:
    """Those of `wanted` that hold now, and any failure. A file is always ready."""
    if number not in descriptors.table:
        try:
            os.fstat(number)
        except OSError:
            return POLLNVAL
        return wanted & (_READABLE | _WRITABLE)
    connection = descriptors.table[number].connection
    events = 0
    if wanted & (_READABLE | POLLRDHUP) and connection.is_readable() and (connection.is_connected or connection.error):
        events |= _READABLE
    if connection.is_writable():
        events |= _WRITABLE
    if connection.has_read_all:
        events |= POLLRDHUP | (POLLHUP if connection.has_written_all else 0)
    if connection.error or connection.send_error:
        events |= POLLERR | POLLHUP | POLLRDHUP
    if not connection.is_connected and not connection.is_connecting:
        events |= POLLHUP
    return events & (wanted | POLLERR | POLLHUP)


def _wait(watched: list[tuple[int, int, int]], seconds: float | None) -> list[int]:
    """Each is a descriptor, the events to ask for, and those that end the wait. Gives those that hold, for each."""

    def look() -> list[int]:
        return [events_of(number, wanted) & ending for number, wanted, ending in watched]

    if not watched and seconds == 0:
        return []
    events = look()
    if not all(events) or not watched:
        # Even when some are ready, or they could keep the answers for the others from ever being taken.
        wait_for(lambda: False, 0) if any(events) else wait_for(lambda: any(look()), seconds)
        events = look()
    return events


def select(
    readers: Iterable[Any], writers: Iterable[Any], others: Iterable[Any], timeout: float | None = None, /
) -> tuple[list[Any], ...]:
    if timeout is not None and not isinstance(timeout, float) and not hasattr(timeout, "__index__"):
        raise TypeError("timeout must be a float or None")
    if timeout is not None and not timeout >= 0:
        raise ValueError("timeout must be non-negative")
    groups = [list(readers), list(writers), list(others)]
    masks = [(POLLIN, POLLIN | POLLHUP | POLLERR), (POLLOUT, POLLOUT | POLLERR), (0, 0)]
    watched = [
        (_number_of(file), wanted, ending | POLLNVAL)
        for group, (wanted, ending) in zip(groups, masks, strict=True)
        for file in group
    ]
    events = _wait(watched, timeout)
    if POLLNVAL in events:
        raise os_error(errno.EBADF)
    remaining = iter(events)
    return tuple([file for file in group if next(remaining)] for group in groups)


class Poll:
    def __init__(self) -> None:
        self._wanted: dict[int, int] = {}

    def register(self, file: Any, events: int = POLLIN | POLLPRI | POLLOUT, /) -> None:
        self._wanted[_number_of(file)] = operator.index(events)

    def modify(self, file: Any, events: int, /) -> None:
        if _number_of(file) not in self._wanted:
            raise os_error(errno.ENOENT)
        self.register(file, events)

    def unregister(self, file: Any, /) -> None:
        del self._wanted[_number_of(file)]

    def poll(self, milliseconds: float | None = None, /) -> list[tuple[int, int]]:
        seconds = None if milliseconds is None or milliseconds < 0 else milliseconds / 1000
        events = _wait([(number, wanted, -1) for number, wanted in self._wanted.items()], seconds)
        return [(number, found) for number, found in zip(self._wanted, events, strict=True) if found]
