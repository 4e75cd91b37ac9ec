"""Stands in for the socket under `http.client`, and so under urllib, urllib3 and requests.

It reads the request that a library writes, has the host make it, and writes the answer out as a
response. The library's own code thus builds requests, follows redirects and keeps cookies.
"""

import io
import socket
import ssl
from collections.abc import Buffer
from typing import Any

from _stepbox import host, tls
from _stepbox.errors import StepError, unsupported
from _stepbox.open_response import OpenResponse

type Headers = list[tuple[str, str]]


def http_request(method: str, url: str, headers: Headers, timeout: float | None) -> dict[str, Any]:
    """The request for the host. Redirects are left to the library."""
    request: dict[str, Any] = {"kind": "http", "method": method, "url": url, "headers": headers, "redirect": "manual"}
    if timeout is not None:
        request["timeout_ms"] = max(1, round(timeout * 1000))
    for name, value in headers:
        if name.lower() == "host" and not url.split("/")[2].lower().startswith(value.lower()):
            tls.warn_once("the step's own Host header is not sent; it always comes from the URL")
    # The call log expects it last.
    request["stream"] = True
    return request


def _whole_body(headers: Headers, data: bytearray) -> bytes | None:
    """The body in `data`, or None if more of it is to come."""
    framing = {name.lower(): value for name, value in headers}
    if "chunked" not in framing.get("transfer-encoding", "").lower():
        return bytes(data) if len(data) >= int(framing.get("content-length", 0)) else None
    if not data.endswith(b"0\r\n\r\n"):
        return None
    chunks: list[bytearray] = []
    position = 0
    while (end := data.find(b"\r\n", position)) != -1:
        size = int(data[position:end].partition(b";")[0], 16)
        if size == 0:
            return b"".join(chunks)
        chunks.append(data[end + 2 : end + 2 + size])
        position = end + size + 4
    return None


class _Answer:
    """The host's answer, written out as a response."""

    def __init__(self, head: dict[str, Any], content: bytes) -> None:
        self._rest = OpenResponse(head["open"]) if "open" in head else None
        headers = [(name, value) for name, value in head["headers"] if name.lower() != "transfer-encoding"]
        # Libraries hand on each chunk as it comes, where they would otherwise wait to fill a buffer.
        self._is_chunked = self._rest is not None and all(name != "content-length" for name, _ in headers)
        if self._is_chunked:
            headers.append(("transfer-encoding", "chunked"))
        lines = [f"HTTP/1.1 {head['status']} {head['status_text']}", *(f"{name}: {value}" for name, value in headers)]
        self._unread = io.BytesIO("\r\n".join([*lines, "", ""]).encode("latin-1") + (content and self._framed(content)))

    def _framed(self, piece: bytes) -> bytes:
        return b"%x\r\n%b\r\n" % (len(piece), piece) if self._is_chunked else piece

    def readinto(self, buffer: Buffer) -> int:
        if (count := self._unread.readinto(buffer)) or self._rest is None:
            return count
        piece = self._rest.read()
        if not piece:
            self._rest = None
        self._unread = io.BytesIO(self._framed(piece))
        return self._unread.readinto(buffer)

    def read_ready(self) -> bytes:
        return self._unread.read()

    def close(self) -> None:
        if self._rest is not None:
            self._rest.close()


class Wire:
    """Carries one request."""

    # Whether to make the request as soon as it is written, as opposed to when the response is read.
    eager = True

    def __init__(self, host_name: str, port: int, timeout: object) -> None:
        self.scheme = "http"
        self._authority = f"[{host_name}]:{port}" if ":" in host_name else f"{host_name}:{port}"
        self._timeout = timeout if isinstance(timeout, int | float | None) else socket.getdefaulttimeout()
        self._written = bytearray()
        self._head: tuple[str, str, Headers] | None = None
        self._outcome: _Answer | StepError | None = None
        self._has_reader = False

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        return self._timeout

    def setsockopt(self, *_option: object) -> None:
        """The host tunes its own connections."""

    def close(self) -> None:
        """A response that is being read outlives its connection."""
        if not self._has_reader:
            self.close_response()

    def close_response(self) -> None:
        if isinstance(self._outcome, _Answer):
            self._outcome.close()

    def sendall(self, data: Buffer) -> None:
        self._written += data
        if self._head is None and b"\r\n\r\n" in self._written:
            head, _, self._written = self._written.partition(b"\r\n\r\n")
            self._head = self._parse_head(head.decode("latin-1"))
        # A timeout is kept for the read, since that is where a real socket's would come.
        if self.eager and self._exchange() and getattr(self._outcome, "name", None) != "TimeoutError":
            self.response()

    def makefile(self, _mode: str) -> io.BufferedReader[_Response]:
        self._has_reader = True
        return io.BufferedReader(_Response(self))

    def response(self) -> _Answer:
        if self._outcome is None:
            self._exchange()
        if isinstance(self._outcome, _Answer):
            return self._outcome
        try:
            raise self._outcome or ConnectionError("the request is shorter than its headers say")
        except StepError as error:
            # Raised here to be the context too, as urllib3 1.26 clears the cause. A refusal's kind is found there.
            raise self.failure(error) from error

    def failure(self, error: StepError) -> Exception:
        """What a real socket would have raised."""
        kinds = {
            "ResponseError": ConnectionResetError,
            "TimeoutError": TimeoutError,
            "TlsError": ssl.SSLCertVerificationError,
        }
        return kinds.get(error.name, ConnectionError)(str(error))

    def _parse_head(self, head: str) -> tuple[str, str, Headers]:
        first, *lines = head.replace("\r\n ", " ").replace("\r\n\t", " ").split("\r\n")
        method, target, _ = first.split(" ")
        if not target.startswith("/"):
            raise unsupported("an HTTP proxy")
        fields = (line.partition(":") for line in lines)
        headers = [(name, value.strip(" \t")) for name, _, value in fields]
        return method, f"{self.scheme}://{self._authority}{target}", headers

    def _exchange(self) -> bool:
        """Makes the request if all of it has been written, and says whether it was."""
        if self._outcome is not None:
            raise ConnectionError("the request is longer than its headers say; set Content-Length")
        if self._head is None or (body := _whole_body(self._head[2], self._written)) is None:
            return False
        self._written.clear()
        try:
            answer, content = host.request_now(http_request(*self._head, self._timeout), body)
        except StepError as error:
            self._outcome = error
        else:
            self._outcome = _Answer(answer, content)
        return True


class _Response(io.RawIOBase):
    """Fails when it is read, and not when it is opened, which is where libraries expect a timeout."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        answer = self._wire.response()
        try:
            return answer.readinto(buffer)
        except StepError as error:
            raise self._wire.failure(error) from error

    def readall(self) -> bytes:
        return self._wire.response().read_ready() + io.RawIOBase.readall(self)

    def close(self) -> None:
        self._wire.close_response()
        super().close()
