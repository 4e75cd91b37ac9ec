"""Calls of the host, and the stubs with which a test answers a function of the client."""

import functools
import inspect
import json
from collections.abc import Callable
from typing import Any

from _stepbox import abi, host

# A stubbed call is listed in the record with its arguments, but not with these, which may be secret or large.
_UNLISTED = ("self", "value", "file_content", "json")


def ask(kind: str, **fields: object) -> Any:
    return host.request_now({"kind": kind, **fields})[0]


def warn(message: str) -> None:
    abi.call(abi.WARN, 0, 0, message.encode(errors="replace"))


def _ask_stub(name: str, arguments: dict[str, object]) -> Any:
    return ask("client", name=name, args={key: value for key, value in arguments.items() if key not in _UNLISTED})


def stubbable[**Parameters, Result](
    function: Callable[Parameters, Result], from_json: Callable[[Any], Result] = lambda value: value
) -> Callable[Parameters, Result]:
    """`function`, unless a test has the stub `wmill.NAME` for it."""
    name = function.__name__

    @functools.wraps(function)
    def call(*positional: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        stubbed = host.query({"query": "client_stubs"})
        if stubbed == b"[]" or name not in json.loads(stubbed):
            return function(*positional, **keywords)
        return from_json(_ask_stub(name, inspect.signature(function).bind(*positional, **keywords).arguments))

    return call


def lacking(name: str) -> Callable[..., Any]:
    """A function that only a stub can answer."""
    if name.startswith("_"):
        raise AttributeError(f"wmill has no attribute {name!r}")

    def call(*positional: object, **keywords: object) -> Any:
        return _ask_stub(name, {"args": positional, **keywords} if positional else keywords)

    return call
