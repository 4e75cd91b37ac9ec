"""A subclass of `str` or `bytes` is left to sre, which gives the answer to compare with."""

import random
import re


class Text(str):
    pass


class Bytes(bytes):
    pass


ITEMS = [
    *"aaabbbc@ -K",
    "aab",
    "ab a",
    r"\.",
    ".",
    r"\n",
    "[ab]",
    "[^a]",
    "[a-c@]",
    "[^ @]",
    *r"\w \W \d \s \S".split(),
]
WIDE_ITEMS = ["é", "€", "😀", "[é-€]", "[^€]", "ſ", r"(?a:\W)", r"(?a:\S)"]
PLACES = ["^", "$", r"\A", r"\Z", r"\b", r"\B", "(?<=a)", "(?<![ b].)", "(?!)", ""]
GROUPS = ["(", "(", "(", "(?:", "(?:", "(?i:", "(?=", "(?!", "(?>"]
COUNTS = ["*", "+", "+", "?", "{2}", "{0}", "{2,}", "{1,3}", "{,2}"]
ALPHABETS = ["aab", "aabbc@ .-\n1AKk", "ab @éÉÿ\x1c\xa0s", "ab @é€\u212aſ\u0161", "ab€😀 \U00010061"]
# Mostly narrow, so that wide text is searched a vector at a time too.
ALPHABETS += ["a" * 20 + "b" * 9 + " @ÿ\u0161\uff61", "a" * 20 + "b" * 9 + " €\U00010061"]


def pattern_text(rng, depth, items):
    def term():
        kind = rng.randrange(10 if depth else 7)
        if kind == 0:
            return rng.choice(PLACES)
        atom = rng.choice(items) if kind < 7 else f"{rng.choice(GROUPS)}{pattern_text(rng, depth - 1, items)})"
        return atom + rng.choice(COUNTS) + rng.choice(["", "", "", "", "?", "?", "+"]) if rng.random() < 0.5 else atom

    return "|".join("".join(term() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 1, 2, 3])))


def described(match):
    if match is None:
        return None
    groups = [match.group(), match[match.re.groups], match.group(0, match.re.groups)]
    return match.regs, match.lastindex, match.pos, match.endpos, groups


def answers(pattern, text, pos, endpos):
    sign, template = ("#", r"<\g<0>>") if isinstance(text, str) else (b"#", rb"<\g<0>>")
    methods = [pattern.match, pattern.fullmatch, pattern.search]
    return [
        [described(method(text, *bounds)) for method in methods for bounds in [(), (pos,), (pos, endpos)]],
        [described(match) for match in pattern.finditer(text, pos, endpos)],
        [pattern.findall(text), pattern.findall(text, pos, endpos), pattern.split(text)],
        [pattern.sub(sign, text), pattern.subn(sign, text, 2), pattern.sub(template, text)],
    ]


def agrees(pattern, text, pos, endpos):
    subclass = Text if isinstance(text, str) else Bytes
    try:
        expected = answers(pattern, subclass(text), pos, endpos)
    except SystemError:
        # sre's own fault, with a group in a possessive repeat.
        return True
    return answers(pattern, text, pos, endpos) == expected


def main(seed: int, count: int):
    rng = random.Random(seed)
    # Each has more places to go back to than the matcher has room for.
    trials = [(re.compile(source), "ab" * 2500 + "c", 0, 5001) for source in ["^(?:(a)|b|ab)*c", "^(?=(?:a|b|ab)*c)a"]]
    for _ in range(count):
        is_bytes = rng.random() < 0.1
        source = pattern_text(rng, rng.randrange(3), ITEMS if is_bytes or rng.random() < 0.6 else ITEMS + WIDE_ITEMS)
        flags = sum(flag for flag in [re.I, re.M, re.S, re.A] if rng.random() < 0.15)
        pattern = re.compile(source.encode() if is_bytes else source, flags)
        longest = 10 if ")*" in source or ")+" in source or "){" in source else 40
        for alphabet in ALPHABETS:
            text = "".join(rng.choices(alphabet, k=rng.randrange(longest)))
            bounds = rng.randint(-1, 4), rng.randint(0, len(text) + 1)
            trials.append((pattern, text.encode() if is_bytes else text, *bounds))
    return [ascii(trial) for trial in trials if not agrees(*trial)][:5]
