"""Recurs without end by each route, and gives the error and the depth at which it came."""

depth = 0


def plain():
    global depth
    depth += 1
    return plain() + 1


def wide(a=1, b=2.5, *, c=3):
    global depth
    depth += 1
    d, e, f = a * b, b * c, a + c
    for _ in range(2):
        a += int(d * e) - f
    return d + (e + (f + wide(a % 7, c=c)))


class Nested:
    def __init__(self):
        global depth
        depth += 1
        self.inner = Nested()


class Looped:
    @property
    def next(self):
        global depth
        depth += 1
        return self.next

    def __add__(self, other):
        global depth
        depth += 1
        return self + other


def callback(_=None):
    global depth
    depth += 1
    return sorted([1], key=callback)


def delegate():
    global depth
    depth += 1
    yield from delegate()


ROUTES = {
    "plain": plain,
    "wide": wide,
    "construct": Nested,
    "getter": lambda: Looped().next,
    "operator": lambda: Looped() + 1,
    "callback": callback,
    "generator": lambda: list(delegate()),
}


def main():
    global depth
    outcomes = []
    for name, recur in ROUTES.items():
        depth = 0
        try:
            recur()
        except RecursionError as error:
            # Its message tells whether the frames or the C stack ran out first.
            outcomes.append([name, type(error).__name__, depth])
    return outcomes
