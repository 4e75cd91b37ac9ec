import time


def main():
    return time.localtime(0).tm_hour
