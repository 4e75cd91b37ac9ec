import sys

events = []


def profile(frame, event, argument):
    if frame.f_code is double.__code__:
        events.append([event, argument])


def double(number):
    return number * 2


def numbers():
    yield from range(3)
    sys.setprofile(profile)
    yield from range(3, 5)


def main():
    total = 0
    for number in numbers():
        total += double(number)
    sys.setprofile(None)
    return [total, events]
