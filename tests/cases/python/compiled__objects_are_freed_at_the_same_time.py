events = []


class Noted:
    def __init__(self, name, inner=None):
        self.name = name
        self.inner = inner

    def __del__(self):
        events.append(f"freed {self.name}")

    def clear(self):
        self.inner = None
        return 0

    def __add__(self, other):
        events.append(f"added {self.name}")
        return other


def drop(first, second):
    del first
    events.append("dropped")


def scenario():
    outer = Noted("outer", Noted("inner"))
    outer.inner + outer.clear()
    events.append(Noted("temporary", Noted("kept")).inner.name)
    drop(Noted("first"), Noted("second"))
    drop(*[Noted("third"), Noted("fourth")])
    items = [Noted("item")]
    items[0] = 1000 + len(items)
    for item in [Noted("one"), Noted("two")]:
        events.append(item.name)
    for failing in (lambda: Noted("left") * Noted("right"), lambda: [Noted("listed")][Noted("index")]):
        try:
            failing()
        except TypeError:
            events.append("raised")
    last = Noted("last")
    return last.name


def main():
    return [scenario(), events]
