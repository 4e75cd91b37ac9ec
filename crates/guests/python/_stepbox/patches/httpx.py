"""Turns the default transports of httpx, or of its fork httpx2, into ones that send through the host."""

import asyncio  # noqa: F401 - an async client needs it, so it belongs in the image
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

from _stepbox import host, tls, waiting
from _stepbox.errors import StepError, unsupported
from _stepbox.open_response import OpenResponse
from _stepbox.wire import http_request

_ERROR_NAMES = {
    "DecodingError": "DecodingError",
    "InvalidRequest": "LocalProtocolError",
    "ResponseError": "RemoteProtocolError",
    "TimeoutError": "ReadTimeout",
}


def _initialize(transport: Any, verify: Any = True, cert: object = None, *_others: object, **options: Any) -> None:
    """The pool's size, the HTTP version and the socket options are the host's to choose."""
    transport._verify, transport._cert, transport._options = verify, cert, options


def _review(transport: Any, scheme: str) -> None:
    for option, what in (("proxy", "an HTTP proxy"), ("uds", "a Unix socket"), ("local_address", "local_address")):
        if transport._options.get(option):
            raise unsupported(what)
    if scheme not in ("http", "https"):
        raise transport._library.UnsupportedProtocol("the URL must start with http:// or https://")
    if scheme == "https":
        context = transport._verify
        if not isinstance(context, ssl.SSLContext):
            context = ssl.create_default_context(cafile=None if isinstance(context, bool) else context)
            context.check_hostname = transport._verify is not False
        tls.review(
            verifies=context.check_hostname,
            custom_authority=vars(context)["custom_authority"],
            client_certificate=bool(transport._cert or vars(context)["client_certificate"]),
        )


def _message(transport: Any, request: Any) -> dict[str, Any]:
    url = request.url
    _review(transport, url.scheme)
    headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in request.headers.raw]
    # Without the user and password, which the client has turned into a header.
    address = f"{url.scheme}://{url.netloc.decode()}{url.raw_path.decode()}"
    return http_request(request.method, address, headers, request.extensions.get("timeout", {}).get("read"))


class _ArrivingBody:
    """`apply` gives it the library's two kinds of stream as bases."""

    def __init__(self, httpx: Any, start: bytes, rest: OpenResponse) -> None:
        self._httpx = httpx
        self._start = start
        self._rest = rest

    def __iter__(self) -> Iterator[bytes]:
        if self._start:
            yield self._start
        with _attempt(self._httpx, 0):
            while piece := self._rest.read():
                yield piece

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self._start:
            yield self._start
        with _attempt(self._httpx, 0):
            while piece := await self._rest.read_async():
                yield piece

    def close(self) -> None:
        self._rest.close()

    async def aclose(self) -> None:
        self._rest.close()


def _response(transport: Any, answer: dict[str, Any], body: bytes) -> Any:
    httpx = transport._library
    is_open = "open" in answer
    return httpx.Response(
        answer["status"],
        headers=[(name.encode("latin-1"), value.encode("latin-1")) for name, value in answer["headers"]],
        stream=transport._body_type(httpx, body, OpenResponse(answer["open"])) if is_open else httpx.ByteStream(body),
        extensions={"http_version": b"HTTP/1.1", "reason_phrase": answer["status_text"].encode()},
    )


@contextmanager
def _attempt(httpx: Any, retries_left: int) -> Iterator[None]:
    """Raises httpx's own error, unless it is a failure to connect that may be tried again."""
    try:
        yield
    except StepError as error:
        if retries_left == 0 or error.name != "ConnectError":
            raise getattr(httpx, _ERROR_NAMES.get(error.name, "ConnectError"))(str(error)) from error


def _handle(transport: Any, request: Any) -> Any:
    message, body = _message(transport, request), b"".join(request.stream)
    for retries_left in range(transport._options.get("retries", 0), -1, -1):
        with _attempt(transport._library, retries_left):
            return _response(transport, *host.request_now(message, body))
    raise ValueError("retries must not be negative")


async def _handle_async(transport: Any, request: Any) -> Any:
    message, body = _message(transport, request), b"".join([chunk async for chunk in request.stream])
    for retries_left in range(transport._options.get("retries", 0), -1, -1):
        with _attempt(transport._library, retries_left):
            return _response(transport, *await waiting.request(message, body))
    raise ValueError("retries must not be negative")


def apply(module: Any) -> None:
    body_type = type("ArrivingBody", (_ArrivingBody, module.SyncByteStream, module.AsyncByteStream), {})
    module.HTTPTransport.handle_request = _handle
    module.AsyncHTTPTransport.handle_async_request = _handle_async
    for transport, pool_methods in (
        (module.HTTPTransport, ("__enter__", "__exit__", "close")),
        (module.AsyncHTTPTransport, ("__aenter__", "__aexit__", "aclose")),
    ):
        transport._library = module
        transport._body_type = body_type
        transport.__init__ = _initialize
        # There is no pool to open or close, and the base classes' methods do neither.
        for name in pool_methods:
            delattr(transport, name)
