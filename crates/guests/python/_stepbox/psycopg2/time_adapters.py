"""Turns dates, times and intervals into SQL, and has the DB-API's constructors for them."""

from datetime import date, datetime, time, timedelta, tzinfo

from _stepbox.postgres import quoting
from _stepbox.psycopg2.adapters import Adapter, ISQLQuote, adapters


class _ZonedAdapter(Adapter):
    _sql_type: bytes

    def getquoted(self) -> bytes:
        zone = b"" if self.adapted.tzinfo is None else b"tz"
        return b"%b::%b%b" % (quoting.literal(self.adapted.isoformat().encode()), self._sql_type, zone)


class DateFromPy(Adapter):
    def getquoted(self) -> bytes:
        return quoting.literal(self.adapted.isoformat().encode()) + b"::date"


class TimeFromPy(_ZonedAdapter):
    _sql_type = b"time"


class TimestampFromPy(_ZonedAdapter):
    _sql_type = b"timestamp"


class IntervalFromPy(Adapter):
    def getquoted(self) -> bytes:
        span = self.adapted
        return b"'%d days %d.%06d seconds'::interval" % (span.days, span.seconds, span.microseconds)


def register() -> None:
    adapters[date, ISQLQuote] = DateFromPy
    adapters[time, ISQLQuote] = TimeFromPy
    adapters[datetime, ISQLQuote] = TimestampFromPy
    adapters[timedelta, ISQLQuote] = IntervalFromPy


def Date(year: int, month: int, day: int) -> Adapter:
    return DateFromPy(date(year, month, day))


def Time(hour: int, minute: int, second: float, zone: tzinfo | None = None) -> Adapter:
    return TimeFromPy(time(hour, minute, int(second), round(second % 1 * 1e6), zone))


def Timestamp(
    year: int, month: int, day: int, hour: int = 0, minute: int = 0, second: float = 0, zone: tzinfo | None = None
) -> Adapter:
    return TimestampFromPy(datetime(year, month, day, hour, minute, int(second), round(second % 1 * 1e6), zone))


def DateFromTicks(ticks: float) -> Adapter:
    return DateFromPy(date.fromtimestamp(ticks))


def TimeFromTicks(ticks: float) -> Adapter:
    return TimeFromPy(datetime.fromtimestamp(ticks).time())


def TimestampFromTicks(ticks: float) -> Adapter:
    return TimestampFromPy(datetime.fromtimestamp(ticks).astimezone())
