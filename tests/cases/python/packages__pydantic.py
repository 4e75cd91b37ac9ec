from datetime import date

from pydantic import BaseModel, ValidationError


class Order(BaseModel):
    id: int
    day: date


def main():
    try:
        Order(id="seven")
    except ValidationError as error:
        faults = [fault["type"] for fault in error.errors()]
    return Order.model_validate_json('{"id": "7", "day": "2025-01-31"}').model_dump(mode="json"), faults
