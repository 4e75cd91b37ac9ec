"""The text forms of `bytea`."""

import re
from binascii import a2b_hex, b2a_hex
from collections.abc import Buffer

_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|\\)")


def to_text(data: Buffer) -> bytes:
    return b"\\x" + b2a_hex(bytes(data))


def from_text(text: bytes) -> bytes:
    if text.startswith(b"\\x"):
        return a2b_hex(text[2:])
    return _ESCAPE.sub(lambda escape: b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 8)]), text)
