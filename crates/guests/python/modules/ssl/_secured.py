"""TLS on a connection, which the host encrypts and decrypts from the handshake on."""

import errno
from collections.abc import Buffer
from typing import Any, Self

from _stepbox.missing import refusal
from _stepbox.net.connection import Connection, Handshake
from _stepbox.net.deadline import wait_for
from _stepbox.net.failures import native, os_error
from _stepbox.net.tcp_socket import TcpSocket

from . import _certificates
from ._constants import SSLErrorNumber, VerifyMode
from ._errors import SSLWantReadError, SSLWantWriteError

_WANTS_READ = SSLErrorNumber.SSL_ERROR_WANT_READ.value, "The operation did not complete (read)"
_WANTS_WRITE = SSLErrorNumber.SSL_ERROR_WANT_WRITE.value, "The operation did not complete (write)"

refuse_memory_tls = refusal("TLS in memory (ssl.MemoryBIO)", "use wrap_socket, or asyncio's `ssl` argument")


def _openssl_name(suite: str) -> str:
    """OpenSSL has names of its own for the suites of TLS 1.2."""
    exchange, separator, cipher = suite.removeprefix("TLS_").partition("_WITH_")
    cipher = cipher.replace("AES_", "AES").replace("POLY1305_SHA256", "POLY1305")
    return f"{exchange}-{cipher}".replace("_", "-") if separator else suite


class _Secured:
    """What a socket and an `SSLObject` have in common."""

    context: Any
    server_hostname: str | None
    server_side = False
    session = None
    session_reused = False
    _has_begun = False

    @property
    def _connection(self) -> Connection:
        raise NotImplementedError

    def _begin_handshake(self) -> None:
        if not self._connection.is_connected:
            raise os_error(errno.ENOTCONN)
        if not self._has_begun:
            if self._connection.handshake:
                refusal("TLS inside TLS")()
            self._has_begun = True
            self._connection.start_tls(self.server_hostname, self.context._alpn)

    def _end_handshake(self) -> None:
        connection = self._connection
        if connection.handshake is None:
            raise native(connection.error) if connection.error else os_error(errno.ENOTCONN)
        self.context._review_version(connection.handshake.version)

    def _agreed(self) -> Handshake | None:
        try:
            return self._connection.handshake
        except OSError:
            return None

    def getpeercert(self, binary_form: bool = False) -> Any:
        if not self._connection.is_connected:
            raise os_error(errno.ENOTCONN)
        if (agreed := self._agreed()) is None:
            raise ValueError("handshake not done yet")
        if binary_form:
            return agreed.certificate
        return {} if self.context.verify_mode == VerifyMode.CERT_NONE else _certificates.decode(agreed.certificate)

    def version(self) -> str | None:
        return agreed.version if (agreed := self._agreed()) else None

    def cipher(self) -> tuple[str, str, int] | None:
        if (agreed := self._agreed()) is None:
            return None
        return _openssl_name(agreed.cipher), agreed.version, 128 if "AES_128" in agreed.cipher else 256

    def selected_alpn_protocol(self) -> str | None:
        return agreed.alpn if (agreed := self._agreed()) else None

    def selected_npn_protocol(self) -> None:
        """No current server has NPN."""

    def compression(self) -> None:
        """The host never compresses."""

    def shared_ciphers(self) -> None:
        """Only a server knows them."""

    def pending(self) -> int:
        return len(self._connection.received) if self._agreed() else 0

    get_channel_binding = refusal("ssl's get_channel_binding", "bind to the certificate, with getpeercert(True)")
    get_verified_chain = get_unverified_chain = refusal("a server's chain of certificates", "use getpeercert")
    unwrap = refusal("ending TLS on a connection that stays open (ssl's unwrap)")


class MemoryBIO:
    __init__ = refuse_memory_tls


class SSLObject(_Secured):
    """Only asyncio makes one, for a transport."""

    _secured_connection: Connection

    __init__ = refuse_memory_tls

    @classmethod
    def _create(cls, connection: Connection, context: Any, server_hostname: str | None) -> Self:
        secured = cls.__new__(cls)
        secured._secured_connection, secured.context, secured.server_hostname = connection, context, server_hostname
        return secured

    @property
    def _connection(self) -> Connection:
        return self._secured_connection


class SSLSocket(TcpSocket, _Secured):
    do_handshake_on_connect: bool
    suppress_ragged_eofs = True
    _is_secure = False

    def __init__(self, *_arguments: object, **_keywords: object) -> None:
        name = type(self).__name__
        raise TypeError(
            f"{name} does not have a public constructor. Instances are returned by SSLContext.wrap_socket()."
        )

    @classmethod
    def _create(cls, sock: TcpSocket, context: Any, server_hostname: str | None, handshakes: bool) -> Self:
        secured = cls.__new__(cls)
        TcpSocket.__init__(secured, proto=sock.proto, fileno=sock.fileno())
        secured.settimeout(sock.gettimeout())
        sock.detach()
        secured.context, secured.server_hostname, secured.do_handshake_on_connect = context, server_hostname, handshakes
        if handshakes and secured._connection.is_connected:
            try:
                if secured.gettimeout() == 0:
                    raise ValueError("do_handshake_on_connect should not be specified for non-blocking sockets")
                secured.do_handshake()
            except BaseException:
                secured.close()
                raise
        return secured

    def do_handshake(self, block: bool = False) -> None:
        self._begin_handshake()
        connection = self._connection
        timeout = None if block and self._timeout == 0 else self._timeout
        if not wait_for(lambda: not connection.is_securing, timeout):
            if timeout == 0:
                # A socket becomes writable when the handshake ends, but not readable.
                raise SSLWantWriteError(*_WANTS_WRITE)
            raise TimeoutError("The handshake operation timed out")
        self._end_handshake()
        self._is_secure = True

    def connect(self, address: Any, /) -> None:
        super().connect(address)
        if self.do_handshake_on_connect:
            self.do_handshake()

    def connect_ex(self, address: Any, /) -> int:
        number = super().connect_ex(address)
        if number == 0 and self.do_handshake_on_connect:
            self.do_handshake()
        return number

    def _prepare(self, flags: int, method: str) -> None:
        """No byte may pass before the handshake has ended."""
        if flags:
            raise ValueError(f"non-zero flags not allowed in calls to {method}() on {type(self)}")
        if not self._is_secure:
            self.do_handshake()

    def _receive(self, size: int, flags: int) -> bytearray:
        self._prepare(flags, "recv")
        try:
            return super()._receive(size, 0)
        except BlockingIOError:
            raise SSLWantReadError(*_WANTS_READ) from None
        except TimeoutError as error:
            raise (error if error.errno else TimeoutError("The read operation timed out")) from error.__cause__

    def _send(self, data: Buffer, flags: int, *, whole: bool) -> int:
        self._prepare(flags, "send")
        try:
            return super()._send(data, 0, whole=whole or self._timeout != 0)
        except BlockingIOError:
            raise SSLWantWriteError(*_WANTS_WRITE) from None
        except TimeoutError as error:
            raise (error if error.errno else TimeoutError("The write operation timed out")) from error.__cause__

    def recv(self, buflen: int = 1024, flags: int = 0) -> bytes:
        return super().recv(buflen, flags)

    def recv_into(self, buffer: Buffer, nbytes: int | None = None, flags: int = 0) -> int:
        return super().recv_into(buffer, min(nbytes or 0, memoryview(buffer).nbytes), flags)

    def read(self, len: int = 1024, buffer: Buffer | None = None) -> bytes | int:
        return self.recv(len) if buffer is None else self.recv_into(buffer, len)

    def write(self, data: Buffer) -> int:
        return self.send(data)

    def dup(self) -> Self:
        raise NotImplementedError(f"Can't dup() {type(self).__name__} instances")
