import sys

events = []


def trace(frame, event, argument):
    events.append([frame.f_code.co_name, event, frame.f_lineno])
    return trace


def double(number):
    return number * 2


def start():
    sys._getframe(1).f_trace = trace
    sys.settrace(trace)
    return 1000


def loop():
    total = 0
    for index in range(3):
        total += double(index) * 1000 + (start() if index == 1 else 0)
    return total


def main():
    total = loop()
    sys.settrace(None)
    return [total, events]
