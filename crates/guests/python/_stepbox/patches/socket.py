"""The module's constants and helpers work; whatever would touch the network is refused."""

import os
from typing import Any

from _stepbox.missing import refusal

_REFUSED = (
    "create_connection",
    "create_server",
    "getaddrinfo",
    "gethostbyaddr",
    "gethostbyname",
    "gethostbyname_ex",
    "getnameinfo",
    "socketpair",
)
_ADVICE = "for HTTP use urllib.request, requests or httpx"


def apply(module: Any) -> None:
    module.socket.__init__ = refusal("socket.socket", _ADVICE)
    for name in _REFUSED:
        setattr(module, name, refusal(f"socket.{name}", _ADVICE))
    module.gethostname = lambda: os.uname().nodename
