"""The answers to compare with come from the operators, which have no fast path of ours."""

import functools
import operator
import random

NAN = float("nan")
VALUES = [
    [0, 1, -1, 300, -300, 2**30 - 1, 2**30, -(2**30), 2**70],
    [0.0, -0.0, 0.5, -0.5, 1.0, float("inf")],
    ["", "a", "a\0", "ab", "b", "x" * 16, "x" * 16 + "a", "x" * 16 + "b", "x" * 40, "é", "€"],
    [b"", b"a", b"\xff", b"x" * 16 + b"\x80", b"x" * 16 + b"\x7f"],
    [0, 1, True, 0.5, 1.0],
]
OPERATORS = [operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge]


def copy(value):
    return eval(repr(value), {"inf": float("inf")})


def plain(value):
    return [*map(ord, value)] if isinstance(value, str) else [*value] if isinstance(value, bytes) else [value]


def order(left, right):
    for mine, theirs in zip(left, right):
        for one, other in [*zip(plain(mine), plain(theirs)), (len(plain(mine)), len(plain(theirs)))]:
            if one != other:
                return -1 if one < other else 1
    return len(left) - len(right)


def main(seed: int, count: int):
    rng = random.Random(seed)
    differing = []
    for _ in range(count):
        columns = rng.choices(VALUES, k=3)
        rows = [tuple(copy(rng.choice(column)) for column in columns[: rng.randint(1, 3)]) for _ in range(8)]
        expected = sorted(rows, key=functools.cmp_to_key(order))
        firsts = [row[0] for row in rows]
        agreements = [
            repr(sorted(rows)) == repr(expected),
            min(firsts) == expected[0][0] and max(firsts) == expected[-1][0],
            firsts.count(firsts[0]) == sum(order(row[:1], rows[0][:1]) == 0 for row in rows),
            *(compare(rows[0], row) == compare(order(rows[0], row), 0) for row in rows for compare in OPERATORS),
        ]
        if not all(agreements):
            differing.append(repr(rows))
    with_nan = [NAN in [NAN], float("nan") in [NAN], sorted([(NAN, 2), (NAN, 1)])[0][1], max(1.0, NAN)]
    return {"differing": differing[:5], "with_nan": with_nan}
