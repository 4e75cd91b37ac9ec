"""What becomes of a library's TLS settings, given that the host makes and verifies every connection."""

import os

from _stepbox import abi
from _stepbox.errors import unsupported

_ADVICE = "to trust a private certificate authority, pass --ca-file"

_warned: set[str] = set()


def warn_once(message: str) -> None:
    if message not in _warned:
        _warned.add(message)
        abi.call(abi.WARN, 0, 0, message.encode())


def is_custom_authority(location: str | bytes | os.PathLike[str] | None) -> bool:
    """Libraries pass certifi's bundle when their user has asked for nothing special."""
    return bool(location) and not os.fsdecode(location or "").endswith("/certifi/cacert.pem")


def review(*, verifies: bool, custom_authority: bool, client_certificate: bool) -> None:
    """Called before each HTTPS request, so that no setting is dropped in silence."""
    if client_certificate:
        raise unsupported("a TLS client certificate")
    if not verifies:
        warn_once(f"the step turned TLS verification off, but certificates are always verified; {_ADVICE}")
    elif custom_authority:
        warn_once(f"the step's own certificate authorities are not used; {_ADVICE}")
