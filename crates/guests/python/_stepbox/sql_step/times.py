"""Dates and times, from PostgreSQL's text to Windmill's. What ISO 8601 has no form for, such as `infinity`, stays."""

import re
from datetime import UTC, date, datetime, time

_INTERVAL = re.compile(
    r"(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mons? ?)?(?:([+-]?\d+) days? ?)?(?:([+-]?)(\d+):(\d+):(\d+)(?:\.(\d+))?)?"
)
_IN_UTC = re.compile(r"([0-9-]{10}) ([0-9:]{8})(\.[0-9]{1,6})?(\+00)?")
# By the length of a fraction with its point.
_FRACTION_WIDTHS = (0, 4, 4, 4, 4, 7, 7, 7)
_ANY_DAY = date(2000, 1, 1)


def _iso(moment: datetime | time) -> str:
    """A fraction has three or six digits."""
    fraction = moment.microsecond
    return moment.isoformat(timespec="milliseconds" if fraction and fraction % 1000 == 0 else "auto")


def time_of_day(text: bytes) -> str:
    return text.decode() if text.startswith(b"24") else _iso(time.fromisoformat(text.decode()))


def time_in_utc(text: bytes) -> str:
    return _iso(datetime.combine(_ANY_DAY, time.fromisoformat(text.decode())).astimezone(UTC).timetz())


def timestamp(text: bytes) -> str:
    # Most servers are in UTC, and this takes a fraction of the fuel.
    if match := _IN_UTC.fullmatch(text.decode()):
        day, clock, fraction, zone = match.groups("")
        return f"{day}T{clock}{fraction.ljust(_FRACTION_WIDTHS[len(fraction)], '0')}{zone and '+00:00'}"
    try:
        moment = datetime.fromisoformat(text.decode())
        return _iso(moment.astimezone(UTC) if moment.tzinfo else moment)
    except ValueError, OverflowError:
        return text.decode()


def interval(text: bytes) -> str:
    """Windmill counts microseconds, and calls them `ms`."""
    match = _INTERVAL.fullmatch(text.decode())
    if match is None:
        return text.decode()
    years, months, days, sign, hours, minutes, seconds, fraction = match.groups("0")
    microseconds = ((int(hours) * 60 + int(minutes)) * 60 + int(seconds)) * 10**6 + int(fraction.ljust(6, "0"))
    return (
        f"{int(years) * 12 + int(months)} months {int(days)} days {-microseconds if sign == '-' else microseconds} ms"
    )
