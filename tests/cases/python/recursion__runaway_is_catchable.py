import re


def endless():
    endless()


def compile_pattern():
    re.compile("(" * 10_000 + ")" * 10_000)


def main():
    caught = []
    for attempt in (endless, compile_pattern):
        try:
            attempt()
        except RecursionError:
            caught.append(attempt.__name__)
    return caught
