import _thread
import threading


def main():
    lock = _thread.allocate_lock()
    print(lock.acquire(), lock.acquire(timeout=0.001), isinstance(lock, threading.Lock))
    lock.acquire()
