import logging

logging.basicConfig(level="info")


def main():
    return 1
