import queue
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed


def main():
    assert not threading.Event().wait(0.001)
    try:
        queue.Queue().get(timeout=0.001)
    except queue.Empty:
        pass
    with ThreadPoolExecutor() as pool:
        squares = list(pool.map(lambda number: number**2, range(3)))
        powers = sorted(future.result() for future in as_completed([pool.submit(pow, 2, 3), pool.submit(pow, 3, 2)]))
        return [squares, powers, type(pool.submit(divmod, 1, 0).exception()).__name__]
