import asyncio


def main():
    implicit = asyncio.get_event_loop().run_until_complete(asyncio.sleep(0.001, 1))
    return [implicit, asyncio.run(asyncio.sleep(0.001, 2)), asyncio.run(asyncio.sleep(0, 3))]
