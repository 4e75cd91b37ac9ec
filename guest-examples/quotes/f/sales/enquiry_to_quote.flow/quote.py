from decimal import ROUND_HALF_UP, Decimal

CENT = Decimal("0.01")


def main(list_price: float, asked_percent: float, policy_percent: float, approved: bool = False) -> dict[str, float]:
    percent = asked_percent if approved else min(asked_percent, policy_percent)
    total = (Decimal(str(list_price)) * (100 - Decimal(str(percent))) / 100).quantize(CENT, ROUND_HALF_UP)
    print(f"{percent}% off {list_price} is {total}")
    return {"discount_percent": percent, "total": int(total) if total == int(total) else float(total)}
