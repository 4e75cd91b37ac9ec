import anyio


async def main(port):
    async with await anyio.connect_tcp("127.0.0.1", port) as stream:
        with anyio.move_on_after(0.02) as scope:
            await stream.receive()
        await stream.send(b"say hello\nclose\n")
        return [scope.cancelled_caught, b"".join([data async for data in stream]).decode()]
