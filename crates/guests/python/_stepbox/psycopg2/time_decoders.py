"""Reads dates, times and intervals in the server's ISO style."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone, tzinfo

from _stepbox.psycopg2.exceptions import DataError, NotSupportedError

type ZoneFactory = Callable[[timedelta], tzinfo] | None

_INFINITE = {b"infinity": datetime.max, b"-infinity": datetime.min}
_DATE_LENGTH = len("2000-01-01")
_TIME_LENGTH = len("00:00:00")
_YEAR = re.compile(rb"(\d+)-\d\d-\d\d")
_INTERVAL = re.compile(
    rb"(?:([-+]?\d+) years? ?)?(?:([-+]?\d+) mons? ?)?(?:([-+]?\d+) days? ?)?"
    rb"(?:([-+]?)(\d+):(\d+)(?::(\d+)(?:\.(\d+))?)?)?"
)


def _failure(text: bytes, what: str) -> Exception:
    year = _YEAR.match(text)
    if year and text.endswith(b" BC"):
        return ValueError(f"year -{int(year[1])} is out of range")
    if year and int(year[1]) > date.max.year:
        return ValueError(f"year {int(year[1])} is out of range")
    return DataError(f"unable to parse {what}")


def _zoned[T: (time, datetime)](value: T, factory: ZoneFactory) -> T:
    if factory is timezone or (offset := value.utcoffset()) is None:
        return value
    return value.replace(tzinfo=None if factory is None else factory(offset))


def to_date(text: bytes) -> date:
    try:
        return date.fromisoformat(text.decode())
    except ValueError:
        if text in _INFINITE:
            return _INFINITE[text].date()
        # Users register this for timestamps too.
        if len(text) > _DATE_LENGTH and text[_DATE_LENGTH] in b" T" and not text.endswith(b" BC"):
            return to_date(text[:_DATE_LENGTH])
        raise _failure(text, "date") from None


def to_time(text: bytes, factory: ZoneFactory) -> time:
    if len(text) < _TIME_LENGTH:
        raise _failure(text, "time")
    try:
        value = time.fromisoformat(text.decode())
    except ValueError:
        raise _failure(text, "time") from None
    return _zoned(value, factory)


def to_datetime(text: bytes, factory: ZoneFactory, *, has_zone: bool) -> datetime:
    if _DATE_LENGTH < len(text) <= _DATE_LENGTH + _TIME_LENGTH:
        raise _failure(text, "time")
    try:
        value = datetime.fromisoformat(text.decode())
    except ValueError:
        if text not in _INFINITE:
            raise _failure(text, "date") from None
        return _INFINITE[text].replace(tzinfo=factory(timedelta()) if factory and has_zone else None)
    return _zoned(value, factory)


def to_timedelta(text: bytes) -> timedelta:
    """A year counts as 365 days, and a month as 30."""
    parts = _INTERVAL.fullmatch(text)
    if parts is None:
        # Redshift gives microseconds.
        if text.removeprefix(b"-").isdigit():
            return timedelta(microseconds=int(text))
        raise NotSupportedError(f"the interval {text.decode()!r} is infinite, or not in the intervalstyle postgres")
    years, months, days, sign, hours, minutes, seconds, fraction = parts.groups(b"0")
    microseconds = int(fraction[:6].ljust(6, b"0"))
    clock = timedelta(hours=int(hours), minutes=int(minutes), seconds=int(seconds), microseconds=microseconds)
    return timedelta(int(years) * 365 + int(months) * 30 + int(days)) + (-clock if sign == b"-" else clock)
