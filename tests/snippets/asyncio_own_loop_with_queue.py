import asyncio


async def worker(name, queue, done):
    try:
        while True:
            job = await queue.get()
            await asyncio.sleep(0)
            done.append((name, job, job**2))
            queue.task_done()
    except asyncio.CancelledError:
        print(name, "cancelled")
        raise


async def main():
    queue, done = asyncio.Queue(maxsize=2), []
    async with asyncio.TaskGroup() as group:
        workers = [group.create_task(worker(f"w{i}", queue, done)) for i in range(2)]
        for job in range(5):
            await queue.put(job)
        await queue.join()
        for task in workers:
            task.cancel()
    print(*done, sep="\n")


loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)
try:
    loop.run_until_complete(main())
finally:
    loop.close()
print("closed:", loop.is_closed())
