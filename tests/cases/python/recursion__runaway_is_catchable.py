import json
import re


def nested():
    value = []
    for _ in range(100_000):
        value = [value]
    return value


def endless():
    endless()


def parse_json():
    json.loads("[" * 100_000)


def write_json():
    json.dumps(nested())


def show():
    repr(nested())


def compile_pattern():
    re.compile("(" * 10_000 + ")" * 10_000)


def main():
    caught = []
    for attempt in (endless, parse_json, write_json, show, compile_pattern):
        try:
            attempt()
        except RecursionError:
            caught.append(attempt.__name__)
    return caught
