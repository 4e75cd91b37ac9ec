import csv
import io
import logging
import sqlite3
import time
from dataclasses import asdict, dataclass
from datetime import datetime
from decimal import Decimal
from xml.etree import ElementTree
from zoneinfo import ZoneInfo, available_timezones


@dataclass
class Item:
    name: str
    price: Decimal


def main():
    rows = csv.DictReader(io.StringIO('name,price\n"a, b",0.10\n'))
    items = [Item(row["name"], Decimal(row["price"]) * 3) for row in rows]
    assert asdict(items[0]) == {"name": "a, b", "price": Decimal("0.30")}
    assert sqlite3.connect(":memory:").execute("select 6 * ?", [7]).fetchone() == (42,)
    assert ElementTree.fromstring("<a><b>é</b></a>").findtext("b") == "é"
    assert "é".encode("cp1252") == b"\xe9" and "日".encode("shift_jis") == b"\x93\xfa"

    day = datetime.strptime("2025-07-01", "%Y-%m-%d").replace(tzinfo=ZoneInfo("Europe/Oslo"))
    assert day.isoformat() == "2025-07-01T00:00:00+02:00"
    assert "Asia/Tokyo" in available_timezones()

    record = logging.makeLogRecord({})
    assert abs(record.created - time.time()) < 5 and 0 <= record.relativeCreated < 60_000
    return True
