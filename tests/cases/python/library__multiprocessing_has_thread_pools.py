import asyncio
from multiprocessing import dummy
from multiprocessing.pool import ThreadPool


def failure_of(call):
    try:
        call()
    except Exception as error:
        return f"{type(error).__name__}: {error}"


async def from_a_coroutine():
    with ThreadPool(1) as pool:
        return pool.apply(asyncio.run, [asyncio.sleep(0, "slept")])


def main():
    seen = []
    with ThreadPool(1, seen.append, ["started"]) as pool:
        results = [
            pool.map(abs, range(-9, 0)),
            pool.map(abs, []),
            pool.starmap(pow, [(2, 3), (3, 2)]),
            list(pool.imap(abs, iter([-1, -2, -3]), chunksize=2)),
            list(pool.imap(abs, [])),
            sorted(pool.imap_unordered(abs, [-2, -1])),
            pool.apply_async(int, ["ff"], {"base": 16}, callback=seen.append).get(timeout=60),
            failure_of(lambda: pool.map(int, ["1", "x"])),
            failure_of(pool.apply_async(divmod, [1, 0], error_callback=lambda _: seen.append("failed")).get),
            failure_of(pool.join),
        ]
    pool = dummy.Pool(4)
    later = pool.map_async(len, ["a", "bc"])
    pool.close()
    pool.join()
    refusals = [failure_of(lambda: pool.map(abs, [1])), failure_of(lambda: ThreadPool(0))]
    return [results, seen, later.get(), refusals, asyncio.run(from_a_coroutine())]
