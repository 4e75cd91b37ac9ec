import time
import zlib
from datetime import date, datetime, timedelta, timezone
from itertools import product
from string import ascii_letters

MORNING = datetime(2025, 3, 9, 7, 5)
FORMATS = [
    "at %l:%M",
    "%k|%P|%s",
    "%-d|%_m|%0e|%^a|%#B|%#p|%^c",
    "%10Y|%_5d|%-5d|%010A",
    "%Ey|%Od|%Ed|%OY",
    "100% sure",
    "%Q %+ %d %",
    "%d € %é",
]


def every_directive(moment):
    """A checksum of each letter with each flag, width and modifier."""
    parts = product(["", "-", "_", "0", "^"], ["", "1", "12"], ["", "E", "O"], ascii_letters + "%")
    return zlib.crc32("|".join(time.strftime("%" + "".join(part), moment) for part in parts).encode())


def main():
    for day in (date(2019, 12, 25) + timedelta(365 * year + offset) for year in range(9) for offset in range(16)):
        assert day.strftime("%G %-V %u") == "{} {} {}".format(*day.isocalendar())
    assert MORNING.strftime("%600d, %600d") == "9".zfill(600) + ", " + "9".zfill(600)
    early = date(5, 1, 1)
    in_india = MORNING.replace(tzinfo=timezone(timedelta(hours=5, minutes=30), "IST"))
    return {
        "formats": [MORNING.strftime(format) for format in FORMATS],
        "early years": [early.strftime("%Y %G %C %F|%-Y %c"), time.strftime("%Y %G %C %F", early.timetuple())],
        "zones": [f"{in_india:%z %:z %Z %l%P}", time.strftime("%Z %#Z %z", (2025, 1, 1, 0, 0, 0, 2, 1, 0))],
        "http": time.strftime("%a, %d %b %Y %H:%M:%S %Z", time.gmtime(0)),
        "checksums": [every_directive(time.gmtime(seconds)) for seconds in (1741503900, 1735653600, 10**12)],
    }
