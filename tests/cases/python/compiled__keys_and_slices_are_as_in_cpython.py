import zlib
from collections import Counter, defaultdict, namedtuple


class LikeOne:
    def __hash__(self):
        return 1

    def __eq__(self, other):
        return other == 1


KEYS = [0, 1, 1.0, True, -1, -2, 2**30, 2**31 - 1, 2**31, "a", "é", "ab", b"a", None, LikeOne(), float]
KEYS += [(), (1, 2), (1.0, 2), (-1, "a"), (-2, "a"), ((1,), 2), (LikeOne(), 2), namedtuple("Pair", "x y")(1, 2)]
BOUNDS = [None, 0, 1, 3, 4, -1, -3, -4, 2**40, -(2**40), True]


def lookups(stored, sought):
    table, members = {"other": 0, stored: 1000}, {stored}
    found = [sought in table, sought in members, sought in frozenset(members), table.get(sought, 5)]
    table[sought] = table.get(sought, 0) + 1
    counts = defaultdict(int, table)
    counts[sought] += 1
    members.discard(stored)
    return found + [len(table), table[stored], counts[stored], Counter(table)[stored], sought in members]


def large_tables():
    table = {(index, str(index)): index for index in range(-300, 40_000, 7)}
    members = set(range(0, 3000, 3)) - set(range(0, 3000, 5))
    return [
        sum(table.get((index, str(index)), 0) for index in range(-400, 900)),
        sum(n * 2 in members for n in range(2000)),
    ]


def slices():
    for sequence in ("abc", "aéc", [1, 2, 3], (1, 2, 3)):
        yield [sequence[1:], sequence[:-1], sequence[::-1], sequence[-1], sequence[:] is sequence, "a" in sequence]
        yield [sequence[start:stop] for start in BOUNDS for stop in BOUNDS]


def main():
    found = [lookups(stored, sought) for stored in KEYS for sought in KEYS]
    return [zlib.crc32(repr(found).encode()), large_tables(), zlib.crc32(repr(list(slices())).encode())]
