import asyncio


async def main():
    yield "a"
    await asyncio.sleep(0.001)
    yield "b"
