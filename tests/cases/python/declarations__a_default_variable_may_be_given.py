import os

PATH = os.environ["PATH"]


def main():
    return PATH
