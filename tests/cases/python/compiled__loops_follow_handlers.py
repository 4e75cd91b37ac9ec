import sys

cache = {}


def sum_of_squares(n):
    try:
        return cache[n]
    except KeyError:
        pass
    total = 0
    for i in range(n):
        total += i * i
    cache[n] = total
    return total


def lines_of(function, argument):
    lines = []

    def trace(frame, event, _):
        if event == "line":
            lines.append(frame.f_lineno)
        return trace

    sys.settrace(trace)
    function(argument)
    sys.settrace(None)
    return lines


def main():
    return [[sum_of_squares(n) for n in (100, 200, 100)], lines_of(sum_of_squares, 2)]
