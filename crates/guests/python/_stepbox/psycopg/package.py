"""What we need of the user's psycopg, which is still being imported when it imports us."""

from importlib import import_module
from typing import Any

errors: Any = import_module("psycopg.errors")
misc: Any = import_module("psycopg.pq.misc")


def codec_for(encoding: str) -> str:
    return str(import_module("psycopg._encodings").pg2pyenc(encoding.encode()))
