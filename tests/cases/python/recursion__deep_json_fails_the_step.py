import json


def main():
    return json.loads("[" * 1_000_000)
