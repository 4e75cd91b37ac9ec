import sys

finalised = 0


class Link:
    def __init__(self, inner):
        self.inner = inner

    def __del__(self):
        global finalised
        finalised += 1


def clear_at_the_end_of_the_stack(links):
    try:
        # Through `map`, each level takes some of the C stack.
        list(map(clear_at_the_end_of_the_stack, [links]))
    except RecursionError:
        links.clear()


def main():
    sys.setrecursionlimit(1_000_000)
    links = [None]
    for _ in range(2000):
        links[0] = Link(links[0])
    clear_at_the_end_of_the_stack(links)
    return finalised
