def main(units: int, unit_price: float) -> float:
    return round(units * unit_price, 2)
