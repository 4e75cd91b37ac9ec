import atexit
from contextlib import contextmanager

atexit.register(print, "atexit: registered first, runs last")


@atexit.register
def flush_metrics():
    print("atexit: metrics flushed")


@contextmanager
def lock(name):
    print("acquire", name)
    try:
        yield
    finally:
        print("release", name)


pending = []
with lock("queue"):
    if not pending:
        print("Nothing to do.")
        exit()
    print("processing", pending)
