import filecmp
import os
from pathlib import Path


def write(name, text, time):
    """The time is set for Linux, whose clock may not move between two writes."""
    Path(name).write_text(text)
    os.utime(name, (time, time))


def main():
    write("left", "a", 1)
    write("right", "b", 2)
    before = filecmp.cmp("left", "right")
    write("right", "a", 3)
    return [before, filecmp.cmp("left", "right")]
