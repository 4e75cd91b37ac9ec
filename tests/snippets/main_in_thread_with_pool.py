import threading
from concurrent.futures import ThreadPoolExecutor, as_completed


def count_primes(lo, hi):
    return sum(all(n % d for d in range(2, int(n**0.5) + 1)) for n in range(max(lo, 2), hi))


def main():
    with ThreadPoolExecutor(max_workers=4) as pool:
        futures = {pool.submit(count_primes, lo, lo + 500): lo for lo in range(0, 2000, 500)}
        counts = {futures[future]: future.result() for future in as_completed(futures)}
    for lo in sorted(counts):
        print(f"{lo:4d}-{lo + 499:4d}: {counts[lo]}")


thread = threading.Thread(target=main)
thread.start()
thread.join()
print("done")
