"""Observations of sockets that must be the same in a sandbox as in CPython on Linux.

Each `see_…` function of a module here yields what it sees. The server is ../peer.py.
"""

import asyncio
import errno
import importlib
import inspect
import socket
import ssl
from dataclasses import dataclass

HOST = "127.0.0.1"
# For a wait that nothing will end.
BRIEF = 0.02
# Bounds a hang, and measures nothing.
LONG = 100


@dataclass
class Peer:
    port: int
    closed_port: int
    # A sandbox has it from the host.
    ca_file: str | None

    @property
    def address(self):
        return HOST, self.port

    def connect(self, *commands):
        sock = socket.create_connection(self.address)
        tell(sock, *commands)
        return sock

    def context(self):
        return ssl.create_default_context(cafile=self.ca_file)


def tell(sock, *commands):
    for command in commands:
        sock.sendall(f"{command}\n".encode())


def read_all(sock):
    return b"".join(iter(lambda: sock.recv(100_000), b""))


def error_name(number):
    return errno.errorcode.get(number, number)


def described(error):
    has_errno = isinstance(error, OSError) and not isinstance(error, ssl.SSLError | socket.gaierror)
    return type(error).__name__, error_name(error.errno) if has_errno else getattr(error, "errno", None)


def attempt(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        return described(error)


async def awaited(awaitable):
    try:
        return await awaitable
    except Exception as error:
        return described(error)


async def _collect(observations):
    return [repr(seen) async for seen in observations]


def observe(module, port, closed_port, ca_file=None):
    peer, found = Peer(port, closed_port, ca_file), {}
    for name, see in inspect.getmembers(importlib.import_module(f"semantics.{module}")):
        if name.startswith("see_"):
            is_async = inspect.isasyncgenfunction(see)
            found[name] = asyncio.run(_collect(see(peer))) if is_async else [repr(seen) for seen in see(peer)]
    return found
