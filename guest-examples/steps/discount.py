from decimal import Decimal


def main(units: int, unit_price: float, discount_percent: int = 0):
    """Prices an order in exact decimals."""
    total = units * Decimal(str(unit_price)) * (100 - discount_percent) / 100
    print(f"{units} units at {discount_percent}% off")
    return {"total": f"{total:.2f}"}
