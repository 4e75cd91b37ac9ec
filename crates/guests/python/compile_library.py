"""Compiles the standard library. The host appends a call of `deliver_compiled` with the file names."""

import marshal
import sys
from collections.abc import Callable

LOOKUP = 0


def deliver_compiled(names: list[str]) -> None:
    """Delivers the bytecode of each file, after its length."""
    call: Callable[..., int] = vars(sys)["_abi_call"]
    parts = []
    for name in names:
        path = f"/usr/lib/python3.14/{name}"
        with open(path, "rb") as file:
            code = marshal.dumps(compile(file.read(), path, "exec", dont_inherit=True))
        parts += [len(code).to_bytes(4, "little"), code]
    call(call(LOOKUP, 0, 0, b"succeed"), 0, 0, b"".join(parts))
