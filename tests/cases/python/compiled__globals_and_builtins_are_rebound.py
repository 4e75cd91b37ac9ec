import builtins
import math
import types

SCALE = 2


def measure(items):
    return [len(items) * SCALE, min(3, 4), math.sqrt(16), [index * 2 for index in range(2)]]


class Doubling(dict):
    def __getitem__(self, name):
        return super().__getitem__(name) * 2


def scaled():
    return SCALE


def replace_own_code():
    replace_own_code.__code__ = scaled.__code__
    return [SCALE + step for step in range(2)]


def main():
    global SCALE
    real_min, real_sqrt, copied = builtins.min, math.sqrt, []
    changes = [
        lambda: globals().update(SCALE=3),
        lambda: globals().update(len=lambda items: 10),
        lambda: globals().pop("len"),
        lambda: setattr(builtins, "min", max),
        lambda: setattr(builtins, "min", real_min),
        lambda: setattr(math, "sqrt", str),
        lambda: setattr(math, "sqrt", real_sqrt),
        lambda: globals().update(range=lambda count: "ab"),
        lambda: globals().pop("range"),
    ]
    seen = [measure("abc")]
    for change in changes:
        change()
        seen.append(measure("abc"))
    for scale in (7, 8):
        scaled()
        namespace = globals().copy()
        namespace["SCALE"] = scale
        copied += [types.FunctionType(scaled.__code__, namespace)(), scaled()]
    copied.append(types.FunctionType(scaled.__code__, Doubling(globals()))())
    copied += [replace_own_code(), replace_own_code()]
    del SCALE
    try:
        scaled()
    except NameError as error:
        return [seen, copied, str(error)]
