"""Turns the default transports of httpx, or of its fork httpx2, into ones that send through the host."""

import asyncio  # noqa: F401 - an async client needs it, so it belongs in the image
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from _stepbox import host, tls, waiting
from _stepbox.errors import StepError, unsupported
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


def _response(httpx: Any, answer: dict[str, Any], body: bytes) -> Any:
    return httpx.Response(
        answer["status"],
        headers=[(name.encode("latin-1"), value.encode("latin-1")) for name, value in answer["headers"]],
        stream=httpx.ByteStream(body),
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
            return _response(transport._library, *host.request_now(message, body))
    raise ValueError("retries must not be negative")


async def _handle_async(transport: Any, request: Any) -> Any:
    message, body = _message(transport, request), b"".join([chunk async for chunk in request.stream])
    for retries_left in range(transport._options.get("retries", 0), -1, -1):
        with _attempt(transport._library, retries_left):
            return _response(transport._library, *await waiting.request(message, body))
    raise ValueError("retries must not be negative")


def apply(module: Any) -> None:
    module.HTTPTransport.handle_request = _handle
    module.AsyncHTTPTransport.handle_async_request = _handle_async
    for transport, pool_methods in (
        (module.HTTPTransport, ("__enter__", "__exit__", "close")),
        (module.AsyncHTTPTransport, ("__aenter__", "__aexit__", "aclose")),
    ):
        transport._library = module
        transport.__init__ = _initialize
        # There is no pool to open or close, and the base classes' methods do neither.
        for name in pool_methods:
            delattr(transport, name)
