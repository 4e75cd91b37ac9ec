"""Names and addresses. Only the host looks a name up, when it connects, so that it can check where that leads."""

import _socket
import operator
import os
from typing import Any

from _stepbox.missing import refusal

LOOPBACK = {_socket.AF_INET: "127.0.0.1", _socket.AF_INET6: "::1"}
ANY_ADDRESS = {_socket.AF_INET: "0.0.0.0", _socket.AF_INET6: "::"}
LOOK_UP_ADVICE = "connect by name, and the host looks it up"

_PROTOCOLS = {_socket.SOCK_STREAM: _socket.IPPROTO_TCP, _socket.SOCK_DGRAM: _socket.IPPROTO_UDP}


def _text(host: object) -> str:
    if isinstance(host, bytes | bytearray):
        return host.decode("latin-1")
    if not isinstance(host, str):
        raise TypeError(f"str, bytes or bytearray expected, not {type(host).__name__}")
    return host if host.isascii() else host.encode("idna").decode()


def family_of(host: str) -> int | None:
    """That of an address, or None for a name."""
    family = _socket.AF_INET6 if ":" in host else _socket.AF_INET
    try:
        _socket.inet_pton(family, host)
    except OSError, ValueError:
        return None
    return family


def inet_ntop(family: int, packed: bytes, /) -> str:
    """musl does not always shorten an IPv6 address as RFC 5952 says, so the text would differ from that on Linux."""
    text = _socket.inet_ntop(family, packed)
    if family != _socket.AF_INET6:
        return text
    from ipaddress import IPv6Address

    packed = bytes(packed)
    # glibc keeps the old notation for an address that is compatible with IPv4.
    if not any(packed[:12]) and any(packed[12:14]):
        return "::" + _socket.inet_ntoa(packed[12:])
    return str(IPv6Address(packed))


def socket_address(family: int, host: str, port: int) -> tuple[Any, ...]:
    return (host, port, 0, 0) if family == _socket.AF_INET6 else (host, port)


def host_and_port(family: int, address: object) -> tuple[str, int]:
    """Checks the argument of `connect`."""
    name, lengths = ("AF_INET6", (2, 3, 4)) if family == _socket.AF_INET6 else ("AF_INET", (2,))
    if not isinstance(address, tuple):
        raise TypeError(f"connect(): {name} address must be tuple, not {type(address).__name__}")
    if len(address) not in lengths:
        raise TypeError(f"{name} address must be a pair (host, port)")
    host, port = _text(address[0]), operator.index(address[1])
    if not 0 <= port <= 0xFFFF:
        raise OverflowError("connect(): port must be 0-65535.")
    if "\0" in host:
        raise TypeError("host name must not contain null character")
    _require_family(host, family)
    return host or LOOPBACK[family], port


def _require_family(host: str, family: int) -> None:
    if family and family_of(host) not in (None, family):
        raise _socket.gaierror(_socket.EAI_ADDRFAMILY, "Address family for hostname not supported")


def _port_number(port: object) -> int:
    if port is None or hasattr(port, "__index__"):
        port = str(operator.index(port or 0))  # type: ignore[arg-type]
    if not isinstance(port, str | bytes):
        raise OSError("Int or String expected")
    service = _text(port) or "0"
    try:
        number = int(service) if service.isdecimal() else _socket.getservbyname(service)
    except OSError:
        number = -1
    if not 0 <= number <= 0xFFFF:
        raise _socket.gaierror(_socket.EAI_SERVICE, "Servname not supported for ai_socktype")
    return number


def getaddrinfo(
    host: object, port: object, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
) -> list[tuple[int, int, int, str, tuple[Any, ...]]]:
    """Gives a name back in the place of its address."""
    if family and family not in LOOPBACK:
        raise _socket.gaierror(_socket.EAI_FAMILY, "ai_family not supported")
    if host is None and port is not None:
        host = (ANY_ADDRESS if flags & _socket.AI_PASSIVE else LOOPBACK)[family or _socket.AF_INET]
    name = "" if host is None else _text(host)
    if not name or (flags & _socket.AI_NUMERICHOST and not family_of(name)):
        raise _socket.gaierror(_socket.EAI_NONAME, "Name or service not known")
    _require_family(name, family)
    family = family or family_of(name) or _socket.AF_INET
    address = socket_address(family, name, _port_number(port))
    canonical_name = name if flags & _socket.AI_CANONNAME else ""
    kinds = [(kind, number) for kind, number in _PROTOCOLS.items() if type in (0, kind) and proto in (0, number)]
    if not kinds:
        raise _socket.gaierror(_socket.EAI_SOCKTYPE, "ai_socktype not supported")
    return [(family, kind, number, canonical_name, address) for kind, number in kinds]


def gethostname() -> str:
    return os.uname().nodename


def gethostbyname(host: object, /) -> str:
    """Answers only where no look-up is needed."""
    name = _text(host)
    if name in ("localhost", gethostname()):
        return LOOPBACK[_socket.AF_INET]
    if family_of(name) != _socket.AF_INET:
        refusal("looking up a name (socket.gethostbyname)", LOOK_UP_ADVICE)()
    return name


def gethostbyaddr(host: object, /) -> tuple[str, list[str], list[str]]:
    """Knows only the sandbox itself, whose name goes into the greetings and message ids of mail."""
    address = LOOPBACK[_socket.AF_INET]
    if _text(host) not in ("localhost", gethostname(), address):
        refusal("looking up a name (socket.gethostbyaddr)", LOOK_UP_ADVICE)()
    return "localhost", [], [address]
