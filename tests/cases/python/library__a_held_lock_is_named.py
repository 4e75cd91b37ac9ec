import threading


def main():
    lock = threading.Lock()
    with lock:
        print(lock.locked(), lock.acquire(blocking=False), lock.acquire(timeout=0.001))
    print(lock.locked(), lock.acquire())
    lock.acquire()
