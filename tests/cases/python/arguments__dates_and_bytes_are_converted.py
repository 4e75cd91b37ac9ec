from datetime import date, datetime
from typing import Optional


def main(at: datetime, day: date | None, data: Optional[bytes], other: datetime | None = None):
    return [at.isoformat(), day.weekday(), data.decode(), other]
