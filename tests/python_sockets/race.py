"""Its result depends on when bytes arrive. The server echoes them."""

import asyncio
import select
import socket


async def order_of_answers(address):
    order = []

    async def ask(number):
        reader, writer = await asyncio.open_connection(*address)
        for _ in range(3):
            writer.write(b"%d" % number)
            order.append((await reader.read(1)).decode())
        writer.close()

    await asyncio.gather(*map(ask, range(4)))
    return order


def main(port):
    address, polls = ("127.0.0.1", port), 0
    with socket.create_connection(address, 100) as sock:
        sock.sendall(b"a")
        while not select.select([sock], [], [], 0.0001)[0]:
            polls += 1
        first = sock.recv(1)
        sock.settimeout(0.01)
        try:
            sock.recv(1)
        except TimeoutError:
            sock.settimeout(None)
            sock.sendall(b"b")
            return {
                "read": (first + sock.recv(1)).decode(),
                "polls": polls,
                "order": asyncio.run(order_of_answers(address)),
            }
