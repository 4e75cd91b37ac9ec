"""Lets HTTP libraries import `ssl` and build contexts. The host makes and verifies each TLS connection.

A context only records its settings. Those that would change who is trusted are reported when a
request uses them.
"""

import enum
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from _stepbox import tls
from _stepbox.missing import refusal

# urllib3 refuses to load, or warns, unless this looks like a recent OpenSSL.
OPENSSL_VERSION = "OpenSSL 3.0.0 (a stand-in: the stepbox host does TLS)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000

HAS_ALPN = HAS_ECDH = HAS_NEVER_CHECK_COMMON_NAME = HAS_SNI = HAS_TLSv1_2 = HAS_TLSv1_3 = True
HAS_NPN = HAS_PSK = HAS_SSLv2 = HAS_SSLv3 = HAS_TLSv1 = HAS_TLSv1_1 = False

PROTOCOL_TLS = PROTOCOL_SSLv23 = 2
PROTOCOL_TLSv1, PROTOCOL_TLSv1_1, PROTOCOL_TLSv1_2 = 3, 4, 5
PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER = 16, 17

OP_NO_SSLv2 = 0
OP_LEGACY_SERVER_CONNECT = 0x4
OP_NO_TICKET = 0x4000
OP_NO_COMPRESSION = 0x20000
OP_NO_SSLv3 = 0x2000000
OP_NO_TLSv1 = 0x4000000
OP_NO_TLSv1_2 = 0x8000000
OP_NO_TLSv1_1 = 0x10000000
OP_NO_TLSv1_3 = 0x20000000
OP_NO_RENEGOTIATION = 0x40000000
OP_ALL = 0x80000050

VERIFY_DEFAULT = 0
VERIFY_X509_STRICT = 0x20
VERIFY_X509_TRUSTED_FIRST = 0x8000
VERIFY_X509_PARTIAL_CHAIN = 0x80000

type _Path = str | bytes | os.PathLike[str] | None


class VerifyMode(enum.IntEnum):
    CERT_NONE = 0
    CERT_OPTIONAL = 1
    CERT_REQUIRED = 2


CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = VerifyMode


class TLSVersion(enum.IntEnum):
    MINIMUM_SUPPORTED = -2
    MAXIMUM_SUPPORTED = -1
    SSLv3 = 0x300
    TLSv1 = 0x301
    TLSv1_1 = 0x302
    TLSv1_2 = 0x303
    TLSv1_3 = 0x304


class Purpose(enum.Enum):
    SERVER_AUTH = "1.3.6.1.5.5.7.3.1"
    CLIENT_AUTH = "1.3.6.1.5.5.7.3.2"


class DefaultVerifyPaths(NamedTuple):
    cafile: str | None = None
    capath: str | None = None
    openssl_cafile_env: str = "SSL_CERT_FILE"
    openssl_cafile: str = ""
    openssl_capath_env: str = "SSL_CERT_DIR"
    openssl_capath: str = ""


class SSLError(OSError): ...


class SSLCertVerificationError(SSLError, ValueError): ...


class SSLEOFError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLZeroReturnError(SSLError): ...


CertificateError = SSLCertVerificationError

_refuse_raw_tls = refusal("TLS outside an HTTP request (ssl)")


class SSLSocket:
    __init__ = _refuse_raw_tls


class SSLObject:
    __init__ = _refuse_raw_tls


class MemoryBIO:
    __init__ = _refuse_raw_tls


class SSLContext:
    options = OP_ALL
    verify_flags = VERIFY_DEFAULT
    minimum_version = TLSVersion.TLSv1_2
    maximum_version = TLSVersion.MAXIMUM_SUPPORTED
    post_handshake_auth = False
    hostname_checks_common_name = False
    keylog_filename = None

    def __init__(self, protocol: int = PROTOCOL_TLS) -> None:
        self.protocol = protocol
        self.check_hostname = protocol == PROTOCOL_TLS_CLIENT
        self.verify_mode = CERT_REQUIRED if self.check_hostname else CERT_NONE
        self.custom_authority = False
        self.client_certificate = False

    def load_verify_locations(self, cafile: _Path = None, capath: _Path = None, cadata: object = None) -> None:
        self.custom_authority |= bool(cadata or capath) or tls.is_custom_authority(cafile)

    def load_cert_chain(self, certfile: _Path, keyfile: _Path = None, password: object = None) -> None:
        self.client_certificate = True

    def load_default_certs(self, purpose: Purpose = Purpose.SERVER_AUTH) -> None:
        """The host has loaded them."""

    def set_default_verify_paths(self) -> None:
        """The host has loaded them."""

    def set_alpn_protocols(self, protocols: Iterable[str]) -> None:
        """The host chooses the HTTP version."""

    def set_ciphers(self, ciphers: str) -> None:
        """The host chooses the cipher."""

    def wrap_socket(self, sock: Any, *_arguments: object, **_keywords: object) -> Any:
        """Only the stand-in for a socket that `http.client` gets can exist, and it only has to be told."""
        tls.review(
            verifies=self.check_hostname and self.verify_mode != CERT_NONE,
            custom_authority=self.custom_authority,
            client_certificate=self.client_certificate,
        )
        sock.scheme = "https"
        return sock

    wrap_bio = _refuse_raw_tls


def create_default_context(
    purpose: Purpose = Purpose.SERVER_AUTH, *, cafile: _Path = None, capath: _Path = None, cadata: object = None
) -> SSLContext:
    context = SSLContext(PROTOCOL_TLS_CLIENT if purpose is Purpose.SERVER_AUTH else PROTOCOL_TLS_SERVER)
    context.load_verify_locations(cafile, capath, cadata)
    return context


def _create_unverified_context(protocol: int = PROTOCOL_TLS, **settings: Any) -> SSLContext:
    context = SSLContext()
    context.client_certificate = bool(settings.get("certfile"))
    return context


_create_default_https_context = create_default_context
_create_stdlib_context = _create_unverified_context
get_default_verify_paths = DefaultVerifyPaths
get_server_certificate = refusal("ssl.get_server_certificate")
