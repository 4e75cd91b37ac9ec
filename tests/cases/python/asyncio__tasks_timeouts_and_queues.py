import asyncio
import time


async def after(seconds, value, log=None):
    await asyncio.sleep(seconds)
    if log is not None:
        log.append(value)
    return value


async def times_out(awaitable):
    try:
        await awaitable
    except TimeoutError:
        return True


async def bounded():
    async with asyncio.timeout(0.01):
        await asyncio.Event().wait()


async def count(limit):
    for number in range(limit):
        yield await after(0, number)


async def main():
    order, started = [], time.monotonic()
    assert await asyncio.gather(after(0.1, "slow", order), after(0.01, "fast", order)) == ["slow", "fast"]
    assert order == ["fast", "slow"] and time.monotonic() - started >= 0.1
    order.clear()
    await asyncio.gather(*(after(0.01, number, order) for number in range(10)))
    assert order == list(range(10))
    assert await times_out(asyncio.wait_for(after(60, None), 0.01))
    assert await times_out(bounded())
    assert [number async for number in count(3)] == [0, 1, 2]

    queue, lock = asyncio.Queue(1), asyncio.Lock()

    async def produce(item):
        async with lock:
            await queue.put(item)

    async with asyncio.TaskGroup() as group:
        for item in "abc":
            group.create_task(produce(item))
        assert [await queue.get() for _ in range(3)] == list("abc")

    assert await asyncio.to_thread(pow, 2, 5) == 32
    assert await asyncio.get_event_loop().run_in_executor(None, asyncio.run, after(0.001, "inner")) == "inner"
    return True
