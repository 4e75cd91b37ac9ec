from dataclasses import dataclass

COUNT = 1


@dataclass
class Order:
    count: int = 1
    item: str


def main():
    return 1
