import asyncio
import multiprocessing
import os
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ProcessPoolExecutor

ATTEMPTS = [
    ("subprocess", lambda: subprocess.run(["true"])),
    ("os.system", lambda: os.system("true")),
    ("UDP", lambda: socket.socket(type=socket.SOCK_DGRAM)),
    ("Unix socket", lambda: socket.socket(socket.AF_UNIX)),
    ("socket.bind", lambda: socket.socket().bind(("127.0.0.1", 0))),
    ("socket.listen", lambda: socket.socket().listen()),
    ("socket.socketpair", socket.socketpair),
    ("socket.gethostbyname", lambda: socket.gethostbyname("db.invalid")),
    ("ssl.MemoryBIO", ssl.MemoryBIO),
    ("server's side", lambda: ssl.create_default_context().wrap_socket(socket.socket(), server_side=True)),
    ("threading.Thread.start", lambda: threading.Thread().start()),
    ("another thread", lambda: threading.Event().wait()),
    ("multiprocessing", lambda: multiprocessing.Process().start()),
    ("multiprocessing", multiprocessing.Pool),
    ("ProcessPoolExecutor", ProcessPoolExecutor),
    ("subprocess_exec", lambda: asyncio.run(asyncio.create_subprocess_exec("true"))),
    ("create_server", lambda: asyncio.run(asyncio.start_server(print))),
    ("create_unix_connection", lambda: asyncio.run(asyncio.open_unix_connection("/tmp/socket"))),
]


def main():
    for name, attempt in ATTEMPTS:
        try:
            attempt()
        except Exception as error:
            assert name in str(error) and error.kind == "unsupported", repr(error)
        else:
            raise AssertionError(name)
    return True
