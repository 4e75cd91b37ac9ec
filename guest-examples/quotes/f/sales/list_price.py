from decimal import Decimal


def main(units: int, unit_price: float) -> float:
    if units < 1:
        raise ValueError(f"an order needs at least one unit, not {units}")
    return float(units * Decimal(str(unit_price)))
