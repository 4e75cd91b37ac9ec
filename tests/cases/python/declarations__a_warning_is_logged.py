import re

NESTED = re.compile("[[a]")


def main():
    return NESTED.pattern
