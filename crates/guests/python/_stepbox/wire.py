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

type Headers = list[tuple[str, str]]


def http_request(method: str, url: str, headers: Headers, timeout: float | None) -> dict[str, Any]:
    """The request for the host. Redirects are left to the library."""
    request: dict[str, Any] = {"kind": "http", "method": method, "url": url, "headers": headers, "redirect": "manual"}
    if timeout is not None:
        request["timeout_ms"] = max(1, round(timeout * 1000))
    for name, value in headers:
        if name.lower() == "host" and not url.split("/")[2].lower().startswith(value.lower()):
            tls.warn_once("the step's own Host header is not sent; it always comes from the URL")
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
        self._outcome: io.BytesIO | StepError | None = None

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        return self._timeout

    def setsockopt(self, *_option: object) -> None:
        """The host tunes its own connections."""

    def close(self) -> None:
        """There is nothing to release, and a response outlives its connection."""

    def sendall(self, data: Buffer) -> None:
        self._written += data
        if self._head is None and b"\r\n\r\n" in self._written:
            head, _, self._written = self._written.partition(b"\r\n\r\n")
            self._head = self._parse_head(head.decode("latin-1"))
        # A timeout is kept for the read, since that is where a real socket's would come.
        if self.eager and self._exchange() and getattr(self._outcome, "name", None) != "TimeoutError":
            self.response()

    def makefile(self, _mode: str) -> io.BufferedReader[_Response]:
        return io.BufferedReader(_Response(self))

    def response(self) -> io.BytesIO:
        if self._outcome is None:
            self._exchange()
        if isinstance(self._outcome, io.BytesIO):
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
            lines = [f"HTTP/1.1 {answer['status']} {answer['status_text']}"]
            lines += [f"{name}: {value}" for name, value in answer["headers"] if name.lower() != "transfer-encoding"]
            self._outcome = io.BytesIO("\r\n".join([*lines, "", ""]).encode("latin-1") + content)
        return True


class _Response(io.RawIOBase):
    """Fails when it is read, and not when it is opened, which is where libraries expect a timeout."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        return self._wire.response().readinto(buffer)

    def readall(self) -> bytes:
        return self._wire.response().read()
