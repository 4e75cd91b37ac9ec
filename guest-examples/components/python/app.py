"""Lists the products of an order of which the warehouse has too few."""

import json

import wit_world
from wit_world.imports import tools, variables


class WitWorld(wit_world.WitWorld):
    def main(self, lines: list[wit_world.OrderLine]) -> list[str]:
        warehouse = variables.get("f/shop/warehouse")
        return [line.sku for line in lines if units_in_stock(warehouse, line.sku) < line.units]


def units_in_stock(warehouse: str, sku: str) -> int:
    answer = tools.call("stock", json.dumps({"warehouse": warehouse, "sku": sku}))
    return int(json.loads(answer))
