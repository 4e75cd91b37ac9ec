import errno
import io
import os
import zlib
from pathlib import Path


class FullDisk(io.RawIOBase):
    """Linux's number for this error is WASI's for an interruption, after which `io` tries again."""

    def readable(self):
        return True

    def readinto(self, buffer):
        raise OSError(errno.EFBIG, "too large")


def main():
    Path("folder").mkdir()
    Path("other").mkdir()
    Path("folder/file").touch()
    attempts = [
        lambda: Path("absent").read_text(),
        lambda: os.mkdir("folder"),
        lambda: os.rmdir("folder"),
        lambda: os.rename("folder/file", "other"),
        lambda: os.listdir("folder/file"),
        lambda: os.dup(99),
        lambda: os.get_terminal_size(os.open("folder/file", os.O_RDONLY)),
        lambda: io.BufferedReader(FullDisk()).read(1),
        lambda: 10.0**400,
    ]
    failures = []
    for attempt in attempts:
        try:
            attempt()
        except (OSError, OverflowError) as error:
            failures.append(f"{type(error).__name__}: {error}")
    table = [(errno.errorcode.get(number), os.strerror(number), type(OSError(number, ""))) for number in range(133)]
    return {
        "failures": failures,
        "numbers": [errno.ENOENT, errno.EACCES, errno.EWOULDBLOCK, errno.ETIMEDOUT, errno.EHOSTDOWN],
        "unknown": os.strerror(200),
        "checksum": zlib.crc32(repr(table).encode()),
    }
