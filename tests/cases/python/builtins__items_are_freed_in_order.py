freed = []


class Noted:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        freed.append(self.name)


class Link:
    def __init__(self, inner):
        self.inner = inner


class Slotted:
    __slots__ = ("first", "second", "third")


def main():
    nested = [Noted(1), (Noted(2), 0.5, Noted(3)), {"a": Noted(4), "b": Noted(5)}, {Noted(6): Noted(7)}]
    del nested
    slotted = Slotted()
    slotted.first, slotted.second, slotted.third = Noted(8), Noted(9), Noted(10)
    del slotted
    for wrap in [lambda inner: [inner], lambda inner: (inner,), lambda inner: {"key": inner}, Link]:
        deep = Noted("deep")
        for _ in range(100_000):
            deep = wrap(deep)
        del deep
    return freed
