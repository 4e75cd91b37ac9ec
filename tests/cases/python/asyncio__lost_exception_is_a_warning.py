import asyncio


async def fail():
    raise ValueError("nobody looked")


async def main():
    asyncio.create_task(fail())
    await asyncio.sleep(0.001)
    return 1
