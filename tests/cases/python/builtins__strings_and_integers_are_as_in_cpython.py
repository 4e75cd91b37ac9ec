"""Subclasses are left to CPython's own code, which gives the answer to compare with."""

import random


class Text(str):
    pass


class Integer(int):
    pass


ALPHABETS = [
    "ab, ",
    "aAzZ@[`{ \t\n\r\v\f\x1b\x1c\x1d\x1e\x1f\0!\b\x0e",
    "0123456789" * 4 + "-+ _",
    "abcdefgH" * 9 + ",\n",
]


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except ValueError as error:
        return repr(error)


def answers(text, other, start, stop):
    splits = [attempt(text.split, separator, most) for separator in [None, ",", other] for most in [-1, 0, 1, start]]
    lines = [text.splitlines(), text.splitlines(True)]
    joined = [other.join([text, other, text]), text.join([]), text.join(["", ""]), text + other, other + text]
    parts = [text[start:stop], text.strip(), text.lower(), text.upper()]
    hashes = [hash(text), hash(text) == hash(text.encode()), {text[:1] + text[1:]: 1, other: 2}[text]]
    return [splits, lines, joined, parts, hashes, attempt(int, text), attempt(int, text, 16)]


def main(seed: int, count: int):
    rng = random.Random(seed)
    differing = []
    for _ in range(count):
        alphabet = rng.choice(ALPHABETS) + rng.choice(["", "", "", "é", "€"])
        text = "".join(rng.choices(alphabet, k=rng.randrange(rng.choice([5, 22, 40, 700]))))
        other = "".join(rng.choices(alphabet, k=rng.randrange(4)))
        bounds = rng.randint(-3, 20), rng.randint(-3, 40)
        if answers(text, other, *bounds) != answers(Text(text), Text(other), *bounds):
            differing.append((text, other, bounds))
        number = rng.choice([1, -1]) * (rng.choice([2, 10]) ** rng.randrange(66) - rng.randrange(3))
        if str(number) != str(Integer(number)) or int(str(number)) != number:
            differing.append(str(number))
    return differing[:5]
