import json
import re

LETTER = re.compile("a")


def substitute(_):
    return LETTER.sub(substitute, "a")


def encode(_):
    return json.dumps({"items": [{"value": ...}]}, default=encode, sort_keys=True)


def decode(_):
    return json.loads("[{}]", object_hook=decode)


def display(_):
    class Key:
        __hash__ = display

    return {Key(): 1, "other": 2}


def main():
    caught = []
    for function in [substitute, encode, decode, display]:
        try:
            function(None)
        except RecursionError:
            caught.append(function.__name__)
    return caught
