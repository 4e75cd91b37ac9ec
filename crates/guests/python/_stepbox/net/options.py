"""Socket options. The host tunes its own connections, so they are only kept to be read back."""

import _socket
import errno
import operator
import sys
from collections.abc import Buffer

from _stepbox import tls
from _stepbox.net.connection import SEND_BUFFER_BYTES, Connection
from _stepbox.net.descriptors import Description
from _stepbox.net.failures import error_number, os_error

_INT_BYTES = 4
_TIMEOUTS = (_socket.SO_RCVTIMEO, _socket.SO_SNDTIMEO)
_SWITCHES = (
    (_socket.SOL_SOCKET, _socket.SO_KEEPALIVE),
    (_socket.SOL_SOCKET, _socket.SO_REUSEADDR),
    (_socket.IPPROTO_TCP, _socket.TCP_NODELAY),
)


def _packed(value: int) -> bytes:
    return value.to_bytes(_INT_BYTES, sys.byteorder, signed=True)


def take_error_number(connection: Connection) -> int:
    """For callers that get only a number. A refusal says how to allow the connection, so it is not dropped."""
    error = connection.take_error()
    if error is None:
        return 0
    if error.kind != "exception":
        tls.warn_once(str(error))
    return error_number(error)


def set_option(description: Description, level: int, option: int, value: int | Buffer | None) -> None:
    key = operator.index(level), operator.index(option)
    if isinstance(value, int):
        value = _packed(bool(value) if key in _SWITCHES else value)
    packed = b"" if value is None else bytes(memoryview(value))
    if level == _socket.SOL_SOCKET and option in (_socket.SO_ERROR, _socket.SO_TYPE):
        raise os_error(errno.ENOPROTOOPT)
    if level == _socket.SOL_SOCKET and option in _TIMEOUTS and any(packed):
        tls.warn_once("the socket options SO_RCVTIMEO and SO_SNDTIMEO have no effect; use settimeout")
    description.options[key] = packed


def get_option(description: Description, level: int, option: int, size: int) -> int | bytes:
    known = {
        _socket.SO_TYPE: _socket.SOCK_STREAM,
        _socket.SO_DOMAIN: description.family,
        _socket.SO_PROTOCOL: _socket.IPPROTO_TCP,
        _socket.SO_SNDBUF: SEND_BUFFER_BYTES,
        _socket.SO_RCVBUF: SEND_BUFFER_BYTES,
    }
    if (level, option) == (_socket.SOL_SOCKET, _socket.SO_ERROR):
        packed = _packed(take_error_number(description.connection))
    elif (level, option) in description.options:
        packed = description.options[level, option]
    else:
        packed = _packed(known.get(option, 0) if level == _socket.SOL_SOCKET else 0)
    return packed[:size] if size else int.from_bytes(packed[:_INT_BYTES], sys.byteorder, signed=True)
