"""A call with keywords is left to CPython's own encoder, which gives the answer to compare with."""

import collections
import enum
import json.encoder
import random
import re

Level = enum.IntEnum("Level", "LOW HIGH")
Point = collections.namedtuple("Point", "x y")


class Text(str):
    pass


class Listing(dict):
    def items(self):
        return self["items"]


class Change:
    """Changes a list or dict while it is written."""

    def __init__(self, change):
        self.change = change

    def __repr__(self):
        return "Change"


class Plain:
    pass


PIECES = ["a", "plain text of some length", "long " * 120, '"', "\\", "\n\t", "\0", "\x1f", "\x7f", "~ "]
PIECES += ["é", "\xff", "€", "\u0800", "😀", "\ud83d", "\ude00"]
FLOATS = [0.0, -0.0, 0.5, 1e-4, 9.9e-5, 1e15, 1e16, 5e-324, float("inf"), float("nan")]


def default(value):
    if isinstance(value, Change):
        return value.change()
    if isinstance(value, set):
        return sorted(value)
    raise TypeError(f"no {type(value).__name__}")


def string(rng):
    return "".join(rng.choices(PIECES[: rng.choice([2, 10, 12, 99])], k=rng.randrange(4)))


def scalar(rng):
    match rng.randrange(8):
        case 0:
            return rng.choice([None, True, False])
        case 1 | 2:
            return rng.choice([1, -1]) * (2 ** rng.randrange(66) + rng.choice([-1, 0, rng.randrange(999)]))
        case 3:
            return round(rng.uniform(-1, 1) * 10 ** rng.randint(-5, 16), rng.randrange(20))
        case 4 if rng.random() < 0.3:
            return rng.choice([*FLOATS, Level.HIGH, Text(string(rng))])
    return string(rng)


def generated(rng, depth, parents):
    kind = rng.randrange(12) if depth else 0
    if kind < 4:
        return scalar(rng)
    if kind == 4:
        parent = rng.choice(parents or [[]])
        grow = (lambda: parent.append(1)) if isinstance(parent, list) else (lambda: parent.update({7: 8, "z": 9}))
        rare = [{2, 1}, Point(1, [2]), parent, Change(parent.clear), Change(grow), Change(lambda: parent), b""]
        instance = Plain()
        instance.first, instance.second = 1, [2]
        rare += [vars(instance), {(): 1}, Listing(items=[(1, 2)]), Listing(items=[1]), Listing(items=[])]
        return rng.choice(rare) if rng.random() < 0.4 else ()
    if kind < 8:
        items = []
        items.extend([generated(rng, depth - 1, [*parents, items]) for _ in range(rng.randrange(5))])
        return tuple(items) if kind == 5 else items
    members = collections.OrderedDict() if kind == 8 else {}
    for _ in range(rng.randrange(5)):
        members[scalar(rng) if kind == 9 else string(rng)] = generated(rng, depth - 1, [*parents, members])
    if members and rng.random() < 0.2:
        del members[next(iter(members))]
    return members


def outcome(seed, encode):
    rng = random.Random(seed)
    value = generated(rng, 3, [])
    for _ in range(rng.choice([0] * 20 + [63, 70])):
        value = [value]
    strings = rng.choice([json.encoder.encode_basestring, json.encoder.encode_basestring_ascii])
    indent = rng.choice([None, None, None, "", "  ", "→"])
    separators = rng.choice([(":", ","), (": ", ", "), (" => ", "")])
    markers = {}
    sort_keys, allow_nan = rng.random() < 0.3, rng.random() < 0.8
    encoder = json.encoder.c_make_encoder(markers, default, strings, indent, *separators, sort_keys, False, allow_nan)
    try:
        return "".join(encode(encoder, value)), markers
    except (TypeError, ValueError) as error:
        return re.sub("0x[0-9a-f]+", "", repr(error)), getattr(error, "__notes__", None)


def main(seed: int, count: int):
    def fast(encoder, value):
        return encoder(value, 0)

    def slow(encoder, value):
        return encoder(obj=value, _current_indent_level=0)

    seeds = range(seed * count, (seed + 1) * count)
    return [ascii((seed, outcome(seed, fast))) for seed in seeds if outcome(seed, fast) != outcome(seed, slow)][:5]
