"""The messages that a client sends."""

from collections.abc import Buffer, Sequence
from struct import pack

from _stepbox.postgres.errors import UsageError

MAX_PARAMETERS = 65535
# The server takes no more, and sends no more.
MAX_MESSAGE_BYTES = 1 << 30

TLS_REQUEST = pack("!II", 8, 80877103)
SYNC = b"S\0\0\0\4"
FLUSH = b"H\0\0\0\4"
TERMINATE = b"X\0\0\0\4"
COPY_DONE = b"c\0\0\0\4"
_PROTOCOL_VERSION = pack("!HH", 3, 0)
_CANCEL_CODE = pack("!I", 80877102)
_NULL = pack("!i", -1)


def message(kind: bytes, body: bytes) -> bytes:
    if len(body) > MAX_MESSAGE_BYTES:
        raise UsageError("a message to PostgreSQL may have at most 1 GiB")
    return kind + (len(body) + 4).to_bytes(4) + body


def _string(text: bytes) -> bytes:
    # libpq would send what comes before the NUL, which may be another valid statement.
    if 0 in text:
        raise UsageError("a statement or name cannot contain NUL (0x00) characters")
    return text + b"\0"


def _numbers(code: str, numbers: Sequence[int]) -> bytes:
    if len(numbers) > MAX_PARAMETERS:
        raise UsageError(f"number of parameters must be between 0 and {MAX_PARAMETERS}")
    return pack(f"!H{len(numbers)}{code}", len(numbers), *numbers)


def startup(parameters: dict[str, str]) -> bytes:
    pairs = "".join(f"{name}\0{value}\0" for name, value in parameters.items())
    return message(b"", _PROTOCOL_VERSION + pairs.encode(errors="surrogateescape") + b"\0")


def cancel(key: bytes) -> bytes:
    return message(b"", _CANCEL_CODE + key)


def query(sql: bytes) -> bytes:
    return message(b"Q", _string(sql))


def parse(name: bytes, sql: bytes, types: Sequence[int]) -> bytes:
    return message(b"P", _string(name) + _string(sql) + _numbers("I", types))


def execute(
    name: bytes, values: Sequence[Buffer | None], formats: Sequence[int], result_formats: Sequence[int]
) -> bytes:
    """Binds a prepared statement to the unnamed portal, and describes and runs that."""
    if len(values) > MAX_PARAMETERS:
        raise UsageError(f"number of parameters must be between 0 and {MAX_PARAMETERS}")
    parts = [b"\0", _string(name), _numbers("H", formats), len(values).to_bytes(2)]
    for value in values:
        if value is None:
            parts.append(_NULL)
        else:
            data = bytes(value)
            parts += (len(data).to_bytes(4), data)
    parts.append(_numbers("H", result_formats))
    return message(b"B", b"".join(parts)) + _DESCRIBE_AND_RUN


def describe(name: bytes, *, is_portal: bool) -> bytes:
    return message(b"D", (b"P" if is_portal else b"S") + _string(name))


def close(name: bytes, *, is_portal: bool) -> bytes:
    return message(b"C", (b"P" if is_portal else b"S") + _string(name))


def copy_fail(reason: bytes) -> bytes:
    return message(b"f", reason.replace(b"\0", b"") + b"\0")


_DESCRIBE_AND_RUN = describe(b"", is_portal=True) + message(b"E", bytes(5))
