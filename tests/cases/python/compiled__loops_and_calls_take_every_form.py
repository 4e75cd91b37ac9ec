import weakref
from contextlib import nullcontext


class Node:
    def __init__(self, first, second=2):
        if first:
            self.first = first
        self.second = second
        self.second += 1


class Slots(Node):
    __slots__ = ("second",)


def parameters(a, /, b, c=3, d=(4,)):
    return [a, b, c, d]


CALLS = [
    lambda: parameters(1, 2),
    lambda: parameters(1, d=5, b=6),
    lambda: parameters(*[1, 2], **dict.fromkeys("c", 7)),
    lambda: parameters(1),
    lambda: parameters(1, 2, b=3),
    lambda: parameters(a=1, b=2),
    lambda: parameters(1, 2, e=3),
    lambda: parameters(1, 2, 3, 4, 5),
    lambda: list(map(parameters, "a", "b", "c", "d")),
    lambda: [list(vars(node).items()) for node in (Node(0), Node(1, second=5), Node(0), Slots(1))],
    lambda: weakref.ref(Node(1))(),
    lambda: [index * 2 for index in range(1, 2, 0)],
    lambda: [[index * 2 for index in range(*bounds)] for bounds in [(2**31 - 1, 2**31 + 1), (2**30 - 1, 2**30 + 1)]],
    lambda: [[index * 2 for index in range(start, 2, step)] for start in (-3, 2, 7) for step in (2, -2)],
    lambda: pairs()[:],
    lambda: list(delegating()),
    lambda: [next(ended := returning()), next(ended), next(ended)],
    lambda: [describe(subject) for subject in ([1, 2, 3], {"key": 4}, Node(5), "text")],
    lambda: managed(nullcontext(8)),
    lambda: managed(8),
]


def pairs():
    items, once = [1, 2, 3], iter("abcde")
    seen = list(zip(once, once, strict=False)) + list(enumerate("aé", 2**31 - 2))
    for index, (item, letter) in enumerate(zip(items, "abcd", strict=False)):
        items.append(item * 10)
        seen.append([index, item, letter])
    return seen + [hash(pair) == hash((*pair,)) for pair in enumerate(items)]


def returning():
    yield 1
    yield 2
    return "result"


def delegating():
    yield (yield from returning())


def describe(subject):
    match subject:
        case [first, *rest]:
            return [first, rest]
        case {"key": value} | Node(first=value):
            return value
    return f"{subject!r:>8}"


def managed(manager):
    with manager as value:
        return value


def attempt(call):
    try:
        return call()
    except (TypeError, ValueError, StopIteration) as error:
        return repr(error)


def main():
    first, second = ([attempt(call) for call in CALLS] for _ in range(2))
    return [first, first == second]
