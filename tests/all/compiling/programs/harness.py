"""What the generated functions use, and the `main` that calls them."""

import builtins
import gc
import math
import re
import sys

trace = []
functions = []
shared = helper = None


def note(value):
    if trace.__len__() < 400:
        trace.append(value)
    return value


class Num:
    """Acts as a number, and tells when it is used and when it is freed."""

    def __init__(self, value):
        self.value = value

    def __repr__(self):
        return f"Num({show(self.value)})"

    def __del__(self):
        note(("freed", self.value))

    def __add__(self, other):
        return Num(note(self.value))

    def __iadd__(self, other):
        return self

    def __lt__(self, other):
        return note(self.value)

    def __index__(self):
        return note(1)

    __radd__ = __sub__ = __rmul__ = __mod__ = __and__ = __add__
    __gt__ = __lt__


class Int(int):
    def __radd__(self, other):
        return note(7)

    def __lt__(self, other):
        return note(0)


class Float(float):
    def __rmul__(self, other):
        return note(0.5)


class Point:
    z = 3

    def __init__(self, x, y=2):
        self.x = x
        self.y = y

    def move(self, by):
        self.x += by
        return self.x


class Shifted(Point):
    def __init__(self, x):
        self.z = 0.5
        super().__init__(y=1, x=x)

    def move(self, by=1):
        return super().move(by) + self.z


class Slotted:
    __slots__ = ("x", "y", "z")
    __init__ = Point.__init__
    move = staticmethod(abs)


class Watched(Point):
    x = property(lambda self: note(self.y), lambda self, value: note(value))

    def __getattr__(self, name):
        return name.__len__()


class List(list):
    def __getitem__(self, index):
        return note(4)

    def __iter__(self):
        return counting(2)

    def append(self, value):
        note(value)


class Dict(dict):
    def __missing__(self, key):
        return note(0)


class Guard:
    def __init__(self, swallows):
        self.swallows = swallows

    def __enter__(self):
        return 2

    def __exit__(self, kind, error, traceback):
        note(kind)
        return self.swallows


class Echo:
    def __init__(self, value):
        self.value = value

    def __await__(self):
        return (yield self.value)


def counting(count):
    try:
        yield from (0, 1, 2, 3)[:count]
    finally:
        note("closed")


def optional(first=1, second=2, *rest, scale=1, **others):
    return first - second * scale + rest.__len__()


def recur(depth, value):
    return recur(depth - 1, value) + 1 if depth else value


def fail(value):
    raise KeyError(type(value))


def line():
    return sys._getframe(1).f_lineno


def peek(name):
    return sys._getframe(1).f_locals.get(name, -1)


def poke(name, value):
    sys._getframe(1).f_locals[name] = value
    return 1


def start_tracing():
    def tracer(frame, event, argument):
        note((event, frame.f_lineno))
        return tracer

    sys._getframe(1).f_trace = tracer
    sys.settrace(lambda *_: None)


EDGES = (0, -1, 2**30 - 1, 2**30, -(2**31), 2**31 - 1, 2**32, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), 2**64, 257, -6, 7)
REALS = (0.0, -0.0, 0.5, -1.5, 2.0**53, 1e308, 5e-324, math.inf, math.nan)
OTHERS = ("", "3", "é", "a😀", None, True, 2, 0.25, (1, 2), b"x", 1j, Int(3), Float(2), frozenset([1]))
OBJECTS = (Point, Point, Shifted, Slotted, Watched)
LISTS = (
    lambda: [1, 2, 3, 4, 5],
    lambda: [0.5, -0.0, 2**31 - 1, 3],
    lambda: [2**62, -(2**63), True, 2**30],
    lambda: List([3, 1, 2]),
    lambda: [Num(1), 2, Num(3), 4],
    lambda: (1, 2, 3, 4),
    lambda: [7, -7, 0, 300],
)
BUILTINS = ("abs", "min", "max", "len", "range", "int", "float", "isinstance", "sum", "enumerate")
ORIGINALS = [(builtins, name, getattr(builtins, name)) for name in BUILTINS]
ORIGINALS += [(Point, name, vars(Point)[name]) for name in ("__init__", "move", "z")]
ORIGINALS += [(math, "sqrt", math.sqrt), (recur, "__code__", recur.__code__), (optional, "__defaults__", (1, 2))]


def restore():
    """Undoes what a function may have rebound."""
    global shared, helper
    sys.settrace(None)
    for name in BUILTINS:
        globals().pop(name, None)
    for owner, name, value in ORIGINALS:
        setattr(owner, name, value)
    for name in ("x", "__setattr__", "__getattribute__"):
        if name in vars(Point):
            delattr(Point, name)
    shared, helper = 1, lambda first, second: first - second


def numbers_for(turn):
    """Numbers that change their type now and then. The first turns are tame, so that caches fill before they miss."""
    if turn < 3:
        return turn + 2, turn + 1, 5 - turn * 3, 1.5
    if turn < 12:
        return EDGES[turn * 2 % 15], EDGES[turn * 7 % 15], EDGES[(turn * 4 + 1) % 15], REALS[turn % 9]
    return [(2, 1.5, 3, 2), (True, Num(2), 1, Float(2)), (Int(4), 2, Int(1), 0.5), (3, 1, None)][turn - 12]


def show(value):
    if isinstance(value, BaseException):
        lines, traceback = [], value.__traceback__
        while traceback:
            lines.append((traceback.tb_frame.f_code.co_name, traceback.tb_lineno, traceback.tb_lasti))
            traceback = traceback.tb_next
        return f"{type(value).__name__}: {value} {lines[:9]} {len(lines)} after {type(value.__context__)}"
    if type(value) in (list, tuple):
        return f"{type(value).__name__}({', '.join(map(show, value[:]))})"
    if isinstance(value, Point | Slotted):
        return show([getattr(value, name, None) for name in "xyz"])
    if type(value) is dict:
        return show(list(value.items()))
    return hex(value) if type(value) is int and value.bit_length() > 999 else repr(value)


def finish(result, turn):
    """Drives a generator or a coroutine."""
    if hasattr(result, "send"):
        note(result.send(None))
        for sent in (0, 1, 2, 3, 4) * 60:
            note(result.throw(KeyError()) if sent == 2 and turn % 4 == 3 else result.send(sent))
        return result.close()
    return result


def call(generated, turn):
    tame = 0 if turn < 3 else turn
    arguments = [OBJECTS[tame % 5](turn), LISTS[tame % 7](), (dict, dict, Dict)[tame % 3]({0: 1, 1: 2, 2: 3, "x": 4})]
    try:
        result = finish(generated(*arguments, *numbers_for(turn)), turn)
    except StopIteration as stop:
        result = stop.value
    except Exception as error:
        restore()
        return show([error, arguments])
    restore()
    return show([result, arguments])


def main():
    sys.set_int_max_str_digits(0)
    # When cycles are collected depends on how much was allocated, which is no part of an answer.
    gc.disable()
    gc.collect(0)
    restore()
    lines = []
    for generated in functions:
        for turn in range(16):
            outcome = f"{call(generated, turn)} | {show(trace)}"
            trace.clear()
            gc.collect(0)
            outcome += f" | finally {sorted(map(show, trace[:]))}"
            trace.clear()
            lines.append(re.sub(r" at 0x\w+", "", f"{generated.__name__} {turn}: {outcome}"))
    return lines
