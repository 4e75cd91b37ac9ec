"""A context only records its settings. Those that the host does not follow are reported when they would count."""

import os
from collections.abc import Iterable
from typing import Any

from _stepbox import tls
from _stepbox.missing import refusal
from _stepbox.net.connection import Connection
from _stepbox.net.tcp_socket import TcpSocket

from ._constants import Options, Purpose, SSLErrorNumber, TLSVersion, VerifyFlags, VerifyMode, _SSLMethod
from ._errors import SSLError
from ._secured import SSLObject, SSLSocket, refuse_memory_tls

type _Path = str | bytes | os.PathLike[str] | None

# The host takes a request of 2 KiB, with the server's name.
_MAX_ALPN_BYTES = 256


class SSLContext:
    sslsocket_class = SSLSocket
    sslobject_class: type[SSLObject] = SSLObject
    options = Options.OP_ALL
    verify_flags = VerifyFlags.VERIFY_DEFAULT
    minimum_version = TLSVersion.TLSv1_2
    maximum_version = TLSVersion.MAXIMUM_SUPPORTED
    post_handshake_auth = False
    hostname_checks_common_name = False
    keylog_filename = None
    security_level = 2
    sni_callback = None

    def __init__(self, protocol: int = _SSLMethod.PROTOCOL_TLS) -> None:
        self.protocol = protocol
        self.check_hostname = protocol == _SSLMethod.PROTOCOL_TLS_CLIENT
        self.verify_mode = VerifyMode.CERT_REQUIRED if self.check_hostname else VerifyMode.CERT_NONE
        self.custom_authority = False
        self.client_certificate = False
        self._alpn: list[str] = []
        self._has_own_ciphers = False

    def load_verify_locations(self, cafile: _Path = None, capath: _Path = None, cadata: object = None) -> None:
        self.custom_authority |= bool(cadata or capath) or tls.is_custom_authority(cafile)

    def load_cert_chain(self, certfile: _Path, keyfile: _Path = None, password: object = None) -> None:
        self.client_certificate = True

    def load_default_certs(self, purpose: Purpose = Purpose.SERVER_AUTH) -> None:
        """The host has loaded them."""

    def set_default_verify_paths(self) -> None:
        """The host has loaded them."""

    def set_alpn_protocols(self, protocols: Iterable[str]) -> None:
        """For sockets. In an HTTP request, the host chooses the version."""
        names = list(protocols)
        if not all(0 < len(name.encode("ascii")) < 256 for name in names):
            raise SSLError("ALPN protocols must be 1 to 255 in length")
        if len(",".join(names)) > _MAX_ALPN_BYTES:
            raise SSLError(f"ALPN protocols may have {_MAX_ALPN_BYTES} bytes in all")
        self._alpn = names

    def set_ciphers(self, ciphers: str) -> None:
        self._has_own_ciphers = True

    set_ecdh_curve = set_ciphers

    def wrap_socket(
        self,
        sock: Any,
        server_side: bool = False,
        do_handshake_on_connect: bool = True,
        suppress_ragged_eofs: bool = True,
        server_hostname: str | bytes | None = None,
        session: None = None,
    ) -> Any:
        if not isinstance(sock, TcpSocket):
            # The stand-in for a socket that `http.client` gets only has to be told.
            self._review_trust()
            sock.scheme = "https"
            return sock
        name = self._review(server_side, server_hostname)
        if not suppress_ragged_eofs:
            tls.warn_once("suppress_ragged_eofs=False has no effect: a server that closes without ending TLS has ended")
        return self.sslsocket_class._create(sock, self, name, do_handshake_on_connect)

    def _wrap_connection(self, connection: Connection, server_side: bool, server_hostname: str | None) -> SSLObject:
        """For the event loop."""
        return self.sslobject_class._create(connection, self, self._review(server_side, server_hostname or None))

    def _review_trust(self) -> None:
        tls.review(
            verifies=self.check_hostname and self.verify_mode != VerifyMode.CERT_NONE,
            custom_authority=self.custom_authority,
            client_certificate=self.client_certificate,
        )

    def _review(self, server_side: bool, server_hostname: str | bytes | None) -> str | None:
        """Gives the server's name as it is sent."""
        if server_side or self.protocol == _SSLMethod.PROTOCOL_TLS_SERVER:
            refusal("the server's side of TLS")()
        if self.check_hostname and not server_hostname:
            raise ValueError("check_hostname requires server_hostname")
        name = server_hostname.decode("ascii") if isinstance(server_hostname, bytes) else server_hostname
        if name is not None and (not name or name.startswith(".") or len(name) > 255):
            raise ValueError("server_hostname cannot be an empty string, start with a dot or exceed 255 characters")
        self._review_trust()
        if self.verify_flags & VerifyFlags.VERIFY_CRL_CHECK_LEAF:
            refusal("checking lists of revoked certificates (ssl.VERIFY_CRL_CHECK_LEAF)")()
        if self._has_own_ciphers:
            tls.warn_once("the step's own choice of TLS ciphers is not used; the host chooses them")
        return name if name is None or name.isascii() else name.encode("idna").decode()

    def _review_version(self, agreed: str) -> None:
        """The host takes the newest version that the server has."""
        version = TLSVersion[agreed.replace(".", "_")]
        is_excluded = self.options & Options[f"OP_NO_{version.name}"]
        if version == TLSVersion.TLSv1_2 and (is_excluded or self.minimum_version > version):
            message = f"[SSL: UNSUPPORTED_PROTOCOL] the server has only {agreed}, which the context does not allow"
            raise SSLError(SSLErrorNumber.SSL_ERROR_SSL.value, message)
        if is_excluded or 0 < self.maximum_version < version:
            tls.warn_once(f"the connection uses {agreed}, although the step asked for an older version")

    wrap_bio = refuse_memory_tls
    get_ca_certs = cert_store_stats = refusal("listing the trusted certificate authorities (ssl)")
    get_ciphers = refusal("listing the ciphers (ssl)")


def create_default_context(
    purpose: Purpose = Purpose.SERVER_AUTH, *, cafile: _Path = None, capath: _Path = None, cadata: object = None
) -> SSLContext:
    is_client = purpose is Purpose.SERVER_AUTH
    context = SSLContext(_SSLMethod.PROTOCOL_TLS_CLIENT if is_client else _SSLMethod.PROTOCOL_TLS_SERVER)
    context.load_verify_locations(cafile, capath, cadata)
    return context


def _create_unverified_context(protocol: int | None = None, **settings: Any) -> SSLContext:
    context = SSLContext()
    context.check_hostname = settings.get("check_hostname", False)
    context.verify_mode = settings.get("cert_reqs") or VerifyMode.CERT_NONE
    context.client_certificate = bool(settings.get("certfile"))
    context.load_verify_locations(settings.get("cafile"), settings.get("capath"), settings.get("cadata"))
    return context
