import calendar
from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

meeting = datetime(2025, 3, 7, 9, 30, tzinfo=ZoneInfo("America/New_York"))
for week in range(2):
    start = meeting + timedelta(weeks=week)
    print(start.strftime("%a %b %-d, %I:%M %p %Z"), "=", start.astimezone(timezone.utc).isoformat())
    print("   Berlin:", f"{start.astimezone(ZoneInfo('Europe/Berlin')):%H:%M %Z}")

first = datetime.strptime("01 Feb 2024", "%d %b %Y").date()
days = [first + timedelta(n) for n in range((date(2024, 3, 1) - first).days)]
print("Business days:", sum(d.weekday() < 5 for d in days))
print(calendar.month(2024, 2))
