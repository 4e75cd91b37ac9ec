"""Writes what a step returned as JSON."""

import base64
import math
import reprlib
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from json.encoder import c_make_encoder, encode_basestring  # type: ignore[attr-defined]
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from _stepbox import abi, binary
from _stepbox.errors import StepError

# The host's limit. Here it only bounds the search for a fault.
MAX_DEPTH = 100

# Types whose value is not the result yet.
UNFINISHED = (CoroutineType, GeneratorType, AsyncGeneratorType)


def substitute(value: Any) -> object:
    """What stands in JSON for a value that it has no type for: numpy's numbers and arrays as such, all else as text."""
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(value, numpy.generic | numpy.ndarray):
        return str(value)
    if value.dtype.kind in "mM":
        return value.astype(str).tolist()
    plain = value.tolist()
    return str(value) if isinstance(plain, numpy.generic) else plain


def substitute_with_bytes(value: Any) -> object:
    return binary.tagged(value) if isinstance(value, binary.TYPES) else substitute(value)


# They keep no list of visited objects: a cycle ends in RecursionError, and is then looked for.
_encode = c_make_encoder(None, substitute, encode_basestring, None, ":", ",", False, False, False)
_encode_with_bytes = c_make_encoder(None, substitute_with_bytes, encode_basestring, None, ":", ",", False, False, False)


def _joined(chunks: list[object]) -> object:
    return "".join(map(str, chunks)) if all(isinstance(chunk, str) for chunk in chunks) else chunks


async def settled(value: object) -> object:
    if isinstance(value, Awaitable):
        value = await value
    return _joined([chunk async for chunk in value]) if isinstance(value, AsyncIterator) else value


def finish(value: object) -> object:
    """Runs a coroutine, and joins the chunks of a generator."""
    if isinstance(value, GeneratorType):
        return _joined(list(value))
    import asyncio

    return asyncio.run(settled(value))


def snippet_json(value: object) -> bytes:
    try:
        return "".join(_encode_with_bytes(value, 0)).encode()
    except RecursionError, TypeError, ValueError:
        return _json_with_care(value, substitute_with_bytes)


def last_value_json(value: object) -> bytes:
    """The last expression may be there by chance, and so must not fail the code."""
    try:
        return snippet_json(value)
    except StepError as error:
        abi.call(abi.WARN, 0, 0, f"{error}, so it is given as text".encode())
        return snippet_json(reprlib.repr(value).encode(errors="backslashreplace").decode())


def step_json(value: object) -> bytes:
    """By Windmill's rules."""
    if isinstance(value, bytes):
        value = base64.b64encode(value).decode()
    elif isinstance(value, dict) and bytes in map(type, value.values()):
        value = {
            key: base64.b64encode(item).decode() if isinstance(item, bytes) else item for key, item in value.items()
        }
    try:
        return "".join(_encode(value, 0)).encode()
    except RecursionError, TypeError, ValueError:
        return _json_with_care(value, substitute)


def _json_with_care(value: object, stand_in: Callable[[Any], object]) -> bytes:
    sys.set_int_max_str_digits(0)
    return "".join(_encode(_plain(value, "result", [], stand_in), 0)).encode()


def _fault(message: str) -> StepError:
    return StepError("bad_result", "BadResult", f"the result holds {message}")


def _plain(value: object, path: str, parents: list[int], stand_in: Callable[[Any], object]) -> object:
    """`value` in types that JSON has. Raises an error that names the path of what cannot be."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        if not value.isascii() and any("\ud800" <= character <= "\udfff" for character in value):
            raise _fault(f"text with half of a surrogate pair, which is not valid Unicode, at {path}")
        return value
    if not isinstance(value, dict | list | tuple):
        return _plain(stand_in(value), path, parents, stand_in)
    if id(value) in parents:
        raise _fault(f"a cycle at {path}")
    if len(parents) == MAX_DEPTH:
        raise _fault(f"nesting beyond the depth limit of {MAX_DEPTH}; flatten it")
    parents = [*parents, id(value)]
    if isinstance(value, dict):
        return {
            _plain_key(key, path): _plain(item, f"{path}[{key!a}]", parents, stand_in) for key, item in value.items()
        }
    return [_plain(item, f"{path}[{index}]", parents, stand_in) for index, item in enumerate(value)]


def _plain_key(key: object, path: str) -> object:
    return _plain(str(key) if isinstance(key, tuple) else key, path, [], substitute)
