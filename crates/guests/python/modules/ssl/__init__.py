"""The standard library's `ssl`, for clients. The host makes and verifies each TLS connection."""
# ruff: noqa: F401 - what is imported here is public

import os
import socket
from typing import NamedTuple

from ._certificates import PEM_FOOTER, PEM_HEADER, DER_cert_to_PEM_cert, PEM_cert_to_DER_cert, cert_time_to_seconds
from ._constants import (
    AlertDescription,
    Options,
    Purpose,
    SSLErrorNumber,
    TLSVersion,
    VerifyFlags,
    VerifyMode,
    _SSLMethod,
)
from ._context import SSLContext, _create_unverified_context, create_default_context
from ._errors import (
    SSLCertVerificationError,
    SSLEOFError,
    SSLError,
    SSLSyscallError,
    SSLWantReadError,
    SSLWantWriteError,
    SSLZeroReturnError,
)
from ._secured import MemoryBIO, SSLObject, SSLSocket

# urllib3 refuses to load, or warns, unless this looks like a recent OpenSSL.
OPENSSL_VERSION = "OpenSSL 3.0.0 (a stand-in: the stepbox host does TLS)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000

HAS_ALPN = HAS_ECDH = HAS_NEVER_CHECK_COMMON_NAME = HAS_SNI = HAS_TLSv1_2 = HAS_TLSv1_3 = True
HAS_NPN = HAS_PHA = HAS_PSK = HAS_SSLv2 = HAS_SSLv3 = HAS_TLSv1 = HAS_TLSv1_1 = False
CHANNEL_BINDING_TYPES: list[str] = []

CertificateError = SSLCertVerificationError
socket_error = OSError
RAND_bytes = os.urandom
_create_default_https_context = create_default_context
_create_stdlib_context = _create_unverified_context


class DefaultVerifyPaths(NamedTuple):
    cafile: str | None = None
    capath: str | None = None
    openssl_cafile_env: str = "SSL_CERT_FILE"
    openssl_cafile: str = ""
    openssl_capath_env: str = "SSL_CERT_DIR"
    openssl_capath: str = ""


get_default_verify_paths = DefaultVerifyPaths


class SSLSession:
    """A socket never has one, since the host resumes no session for it."""


def RAND_status() -> bool:
    return True


def RAND_add(string: object, entropy: float, /) -> None:
    """The host's generator needs no help."""


def get_protocol_name(protocol_code: int) -> str:
    return next((method.name for method in _SSLMethod if method == protocol_code), "<unknown>")


def get_server_certificate(
    addr: tuple[str, int],
    ssl_version: int = _SSLMethod.PROTOCOL_TLS_CLIENT,
    ca_certs: str | None = None,
    timeout: float | None = None,
) -> str:
    """Unlike CPython's, it fails for a certificate that cannot be verified."""
    context = create_default_context(cafile=ca_certs)
    timeout = socket.getdefaulttimeout() if timeout is None else timeout
    with (
        socket.create_connection(addr, timeout) as plain,
        context.wrap_socket(plain, server_hostname=addr[0]) as secured,
    ):
        return DER_cert_to_PEM_cert(secured.getpeercert(True))


for _enum in (_SSLMethod, AlertDescription, Options, SSLErrorNumber, VerifyFlags, VerifyMode):
    globals().update(_enum.__members__)
# Tracebacks name a class by its module.
for _value in list(globals().values()):
    if isinstance(_value, type) and _value.__module__.startswith("ssl."):
        _value.__module__ = __name__
