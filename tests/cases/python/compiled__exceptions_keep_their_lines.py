import sys
import traceback


def fail(kind, items):
    total = kind * 1000
    if kind == 0:
        return total + items[5]
    if kind == 1:
        return (total + 1) + (total // (kind - 1))
    if kind == 2:
        return [1 / item for item in items]
    if kind == 3:
        first, second, third = items
    if kind == 4:
        del total
        return total
    if kind == 5:
        return items.missing(total)
    return sum(fail(0, items) for _ in items)


def caught_in_a_loop(items):
    for kind in range(7):
        try:
            fail(kind, items)
        except Exception as error:
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            lines = [entry.lineno for entry in traceback.extract_tb(error.__traceback__)]
            yield [type(error).__name__, str(error), lines, frame.f_locals.get("total")]


def fails_after_a_guarded_loop():
    try:
        for _ in range(3):
            pass
    except ZeroDivisionError:
        return "the wrong handler"
    return 1 // 0


def poke():
    sys._getframe(1).f_locals["total"] += 1000
    return sys._getframe(1).f_lineno


def poked():
    total = 1000
    for _ in range(3):
        total += 1
        line = poke()
    return [total, line]


def main():
    try:
        fails_after_a_guarded_loop()
    except ZeroDivisionError as error:
        return [list(caught_in_a_loop([1, 0])), error.__traceback__.tb_next.tb_lineno, poked()]
