from datetime import datetime
from decimal import Decimal


def main():
    return {
        "nan": ["NaN bread", float("nan"), float("-inf")],
        "bytes": b"hi",
        "deeper": [b"hi"],
        "other": [{1}, datetime(2024, 1, 2, 3, 4, 5), Decimal("1.10")],
        1: (1, 2),
        "huge": 2**100,
    }
