"""A subclass of `str` is left to CPython's own scanner, which gives the answer to compare with."""

import json
import random


class Text(str):
    pass


PIECES = ["a", "bc", " ", "plain text of some length", "\\n", "\\\\", '\\"', "\\/", "\\b\\f\\r\\t", "\x7f", "\\u0041"]
PIECES += ["\\u00E9", "\\u0000", "\\u20ac", "\\ud83d\\ude00", "\\ud83d", "\\ude00", "\\ud83d\\u0041"]
ALPHABETS = [[], [], ["é", "\x80"], ["€", "é", "\u0122", "\ud800"], ["😀", "€", "\U00010022"]]
KEYS = ["", "a", "id", "ids", "name", "x" * 15, "x" * 16, "x" * 17, "y" * 70, "\\u0061", "a\\n"]
NUMBERS = ["0", "-0", "-0.0", "0e0", "256", "257", "-5", "-6", "1073741824", "1e999", "1E-999", "1e+22", "1e23"]
NUMBERS += ["9" * 18, "9" * 19, "-" + "9" * 150, "0." + "0" * 30 + "1", "1e00005", "NaN", "-Infinity"]
DAMAGE = list('{}[],:"\\ \n\0-+.eE0untf\x1f') + [""] * 5


def digits(rng, most):
    return str(rng.randrange(10 ** rng.randint(1, most)))


def document(rng, depth, pieces, spaces):
    def padded(text):
        return rng.choice(spaces) + text + rng.choice(spaces)

    def string():
        return "".join(rng.choices(pieces[: rng.choice([4, 99])], k=rng.randrange(5)))

    def inner():
        return padded(document(rng, depth - 1, pieces, spaces))

    match rng.randrange(9 if depth else 5):
        case 0:
            return f'"{string()}"'
        case 1:
            return rng.choice(["true", "false", "null"])
        case 2:
            return rng.choice(["", "-"]) + digits(rng, 21)
        case 3:
            exponent = rng.choice(["", "", f"e{rng.randint(-25, 25)}"])
            return f"{rng.choice(['', '-'])}{digits(rng, 9)}.{digits(rng, 13)}{exponent}"
        case 4:
            return rng.choice(NUMBERS) if rng.random() < 0.3 else digits(rng, 4)
        case 5 | 6:
            return "[" + (",".join(inner() for _ in range(rng.randrange(5))) or padded("")) + "]"
    keys = rng.sample(KEYS[: rng.choice([4, 8, 99])], rng.randrange(4)) + [string()] * rng.choice([0] * 9 + [1, 1, 2])
    return "{" + (",".join(padded(f'"{key}"') + ":" + inner() for key in keys) or padded("")) + "}"


def outcome(decode, text):
    try:
        return ascii(decode(text))
    except ValueError as error:
        return repr(error)


def large_documents(rng):
    yield "[" * 70 + "]" * 70
    yield json.dumps(list(range(-10, 1000)))
    yield json.dumps({f"key {index}": {"a": index, f"own {index}": []} for index in range(1200)})
    yield json.dumps([{f"k{rng.randrange(70)}": index, "b": None} for index in range(400)], indent=18)


def main(seed: int, count: int):
    rng = random.Random(seed)
    texts = list(large_documents(rng))
    for _ in range(count):
        pieces = PIECES + rng.choice(ALPHABETS)
        text = document(rng, 3, pieces, rng.choice([[""], ["", " ", "\n  ", "\t\r"]]))
        at = rng.randrange(len(text))
        texts += [text, text[:at] + rng.choice(DAMAGE) + text[at + rng.randrange(2) :], text[:at]]

    def decode_from_second(text):
        return json.JSONDecoder(strict=False).raw_decode(text, 1)

    decoders = [json.loads, decode_from_second]
    differing = [text for text in texts for decode in decoders if outcome(decode, text) != outcome(decode, Text(text))]

    first, second = json.loads('[{"a": 1, "b": 2}, {"a": 3, "b": 4}]')
    del first["a"]
    second.update(c=5, d=6, e=7, f=8)
    return {"differing": differing[:5], "changed_alone": [first, second, json.loads('{"a": 0, "b": 0}')]}
