"""Its docstring."""

import re
from collections import defaultdict, namedtuple
from dataclasses import asdict, dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import nowhere

LIMIT: int = 3
FIRST, SECOND = 1, 2
URL = f"https://{FIRST}" if LIMIT > 2 else "none"
WORD = re.compile("[a-z]+", re.I | re.M)
SEEN = defaultdict(list)
Pair = namedtuple("Pair", "left right")
type Names = list[str]


class Colour(Enum):
    RED = auto()


class Point(NamedTuple):
    x: int


@dataclass(frozen=True)
class Box[T]:
    item: T
    tags: Names = field(default_factory=list)
    inner: Box[T] | None = None
    other: nowhere.Thing = None


def main():
    SEEN["runs"].append(1)
    shown = [repr(Pair(FIRST, SECOND)), repr(Colour.RED), Point.__module__ == Pair.__module__ == __name__]
    return [__doc__, list(__annotate__(1)), URL, WORD.findall("Ab 1"), SEEN, asdict(Box(1)), Box.__firstlineno__, shown]


if __name__ == "__main__":
    main()
