"""The numbers by which `select`, event loops and drivers refer to sockets."""

import errno
import os
import stat
from os import fstat as _file_status

from _stepbox.net.connection import Connection
from _stepbox.net.failures import os_error

# Above those of files, and below the 1,024 that `select` takes natively.
_NUMBERS = range(128, 1024)


class Description:
    """What the duplicates of a socket share."""

    def __init__(self, family: int) -> None:
        self.family = family
        self.connection = Connection()
        self.options: dict[tuple[int, int], bytes] = {}


table: dict[int, Description] = {}


def _status(fd: int) -> os.stat_result:
    """Drivers use `os.fstat` to see whether their socket is still open."""
    return os.stat_result((stat.S_IFSOCK | 0o777, fd, 0, 1, 0, 0, 0, 0, 0, 0)) if fd in table else _file_status(fd)


def add(description: Description) -> int:
    for number in _NUMBERS:
        if number not in table:
            table[number] = description
            if os.fstat is _file_status:
                os.fstat = _status
            return number
    raise os_error(errno.EMFILE)


def find(number: int) -> Description:
    if number not in table:
        raise os_error(errno.EBADF)
    return table[number]


def duplicate(number: int) -> int:
    return add(find(number))


def close(number: int) -> None:
    description = find(number)
    del table[number]
    if description not in table.values():
        description.connection.close()
