import asyncio
import multiprocessing
import os
import socket
import subprocess
import threading
from concurrent.futures import ProcessPoolExecutor

ATTEMPTS = [
    ("subprocess", lambda: subprocess.run(["true"])),
    ("os.system", lambda: os.system("true")),
    ("socket.socket", socket.socket),
    ("threading.Thread.start", lambda: threading.Thread().start()),
    ("another thread", lambda: threading.Event().wait()),
    ("multiprocessing", lambda: multiprocessing.Process().start()),
    ("multiprocessing", multiprocessing.Pool),
    ("ProcessPoolExecutor", ProcessPoolExecutor),
    ("subprocess_exec", lambda: asyncio.run(asyncio.create_subprocess_exec("true"))),
    ("create_connection", lambda: asyncio.run(asyncio.open_connection())),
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
