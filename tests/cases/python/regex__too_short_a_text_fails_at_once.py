"""Each pattern could backtrack for days, but needs more characters than there are."""

import re


def main():
    words = re.compile(r"(?:\w+\s?){45}")
    nested = re.compile(r"(a+)+b{50}")
    return [words.search("a" * 40), words.findall("€" + "é" * 40), nested.match("a" * 90, 50), words.split("a" * 40)]
