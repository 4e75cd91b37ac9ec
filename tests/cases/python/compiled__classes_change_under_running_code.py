from collections import namedtuple
from dataclasses import dataclass


class Base:
    fee = 1

    def __init__(self, value):
        self.value = value

    def read(self):
        return self.value + self.fee


class Other(Base):
    def read(self):
        return -super().read()


@dataclass(slots=True)
class Slotted:
    value: int
    fee = 5
    read = Base.read


class Pair(namedtuple("Pair", "value fee")):
    read = Base.read


class Backwards(list):
    def __getitem__(self, index):
        return super().__getitem__(-1 - index)

    def append(self, item):
        self.insert(0, item)


class Loud(int):
    def __radd__(self, other):
        return "added"


def use(item):
    try:
        return [item.value, item.read()]
    except AttributeError as error:
        return str(error)


def change(item, value):
    item.value = value
    return item


def main():
    item, seen = Base(1), []
    changes = [
        lambda: setattr(Base, "fee", 2),
        lambda: setattr(item, "fee", 3),
        lambda: setattr(item, "read", lambda: "own"),
        lambda: delattr(item, "read"),
        lambda: vars(item).update(value=10),
        lambda: vars(item).update({f"name{index}": index for index in range(40)}),
        lambda: change(item, 20),
        lambda: setattr(item, "__class__", Other),
        lambda: delattr(item, "value"),
        lambda: setattr(Base, "value", property(lambda self: 100, lambda self, value: seen.append(value))),
        lambda: change(item, "set"),
    ]
    for step in changes:
        step()
        seen += [use(item), use(Base(4)), use(change(Slotted(0), 6)), use(Pair(7, 8))]
    for items in ([1, 2], Backwards([1, 2])):
        items.append(3)
        seen.append([items[0], items[0] + Loud(1)])
    Base.__init__ = lambda self, value: value
    try:
        Base(4)
    except TypeError as error:
        return [seen, str(error)]
