from pydantic import BaseModel


class Order(BaseModel):
    item: str
    count: int


def main():
    return Order(item="tea", count="10").model_dump()["count"]
