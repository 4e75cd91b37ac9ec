from functools import cache


# The cache puts a C frame between each two of Python's.
@cache
def depth(remaining):
    return remaining and 1 + depth(remaining - 1)


def main():
    return depth(1000)
