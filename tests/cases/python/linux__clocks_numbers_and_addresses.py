import math
import os
import random
import socket
import threading
import time

SEEDS = [0.5, 1.5, -1.0, -2.25, 0.0, 1e300, 5e-324, 1741503900.123, 2.0**40, 7, "text"]
ADDRESSES = ["0:0:1:0:0:1:0:0", "::1.2.3.4", "::ffff:1.2.3.4", "::1", "1:0:0:2:0:0:0:3", "1:0:2:3:4:5:6:7"]


def main():
    time.tzset()
    assert 0 <= os.times().user <= time.process_time() + 1
    assert threading.get_native_id() == os.getpid()
    return {
        "zones": [time.gmtime(0).tm_zone, time.localtime(0).tm_zone, *time.tzname],
        "extremes": [time.ctime(-1e11), time.gmtime(6.7e16).tm_year, time.mktime((2025, 14, 35, 25, 61, 61, 0, 0, -1))],
        "draws": [random.Random(seed).getrandbits(30) for seed in SEEDS],
        "fma": [repr(math.fma(1e-300, -1e-300, 0.0)), repr(math.fma(-1.0, 0.0, 0.0)), math.fma(0.1, 10, -1)],
        "addresses": [socket.inet_ntop(socket.AF_INET6, socket.inet_pton(socket.AF_INET6, text)) for text in ADDRESSES],
        "broadcast": socket.INADDR_BROADCAST,
    }
