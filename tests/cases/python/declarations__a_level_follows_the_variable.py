import logging
import os

LOGGER = logging.getLogger("app")
if "VERBOSE" not in os.environ:
    LOGGER.setLevel(logging.ERROR)


def main():
    return LOGGER.getEffectiveLevel()
