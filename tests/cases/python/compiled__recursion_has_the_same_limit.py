import sys


def depth(count):
    return depth(count - 1) + 1 if count else 0


def deepest(reached):
    try:
        return deepest(reached + 1)
    except RecursionError:
        return reached


def frames():
    count, frame = 0, sys._getframe()
    while frame:
        count, frame = count + 1, frame.f_back
    return count


def main():
    limit, reached = sys.getrecursionlimit(), []
    for room in (50, 500, 3000):
        sys.setrecursionlimit(frames() + room)
        reached.append(deepest(0))
    sys.setrecursionlimit(100_000)
    reached.append(depth(60_000))
    sys.setrecursionlimit(limit)
    return reached
