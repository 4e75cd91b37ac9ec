"""Outgoing TCP goes through the host. Whatever else would touch the network is refused."""

import _socket
from typing import Any

from _stepbox.missing import refusal
from _stepbox.net import descriptors, names, tcp_socket, transfer

# Drivers name these, and WASI lacks them or has other numbers than those that scripts write out.
_CONSTANTS = {
    "AF_UNIX": tcp_socket.AF_UNIX,
    "INADDR_BROADCAST": 0xFFFFFFFF,
    "INADDR_NONE": 0xFFFFFFFF,
    "MSG_MORE": 0x8000,
    "MSG_OOB": transfer.MSG_OOB,
    "SHUT_RD": tcp_socket.SHUT_RD,
    "SHUT_RDWR": tcp_socket.SHUT_RDWR,
    "SHUT_WR": tcp_socket.SHUT_WR,
    "SO_BROADCAST": 6,
    "SO_LINGER": 13,
    "SO_OOBINLINE": 10,
    "SO_REUSEPORT": 15,
    "SOCK_RAW": 3,
}


def apply(module: Any) -> None:
    vars(module).update(_CONSTANTS)
    module.__all__ += [name for name in _CONSTANTS if name not in module.__all__]
    module.socket = tcp_socket.TcpSocket
    module.close = descriptors.close
    module.dup = descriptors.duplicate
    # The module's own function puts enums into what this one gives.
    vars(_socket)["getaddrinfo"] = names.getaddrinfo
    module.inet_ntop = names.inet_ntop
    module.gethostname = names.gethostname
    module.gethostbyname = names.gethostbyname
    module.gethostbyaddr = names.gethostbyaddr
    for name in ("gethostbyname_ex", "getnameinfo"):
        setattr(module, name, refusal(f"looking up a name (socket.{name})", names.LOOK_UP_ADVICE))
    module.create_server = refusal("listening (socket.create_server)")
    module.socketpair = refusal("socket.socketpair")
