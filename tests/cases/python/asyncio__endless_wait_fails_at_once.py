import asyncio


async def main():
    await asyncio.Future()
