"""Python values to JSON text, and back."""

import base64
import dataclasses
import datetime
import json
import os
import uuid
from collections.abc import Callable, Mapping, Set
from decimal import Decimal
from enum import Enum
from typing import Any

from ._errors import BadArgsError

# Bytes cross as an object with this one key, whose value is their base64 text.
_BYTES_TAG = "$bytes"
_BYTES = (bytes, bytearray, memoryview)


class _HoldsBytesError(TypeError):
    """Tells of bytes, so that values without any are encoded once and with no search for them."""


def base64_text(data: bytes | bytearray | memoryview) -> str:
    return base64.b64encode(bytes(data)).decode()


def _plain(value: Any) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return list(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, Decimal | uuid.UUID | os.PathLike):
        return str(value)
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_dump"):
        return value.model_dump(mode="json")
    error = _HoldsBytesError if isinstance(value, _BYTES) else TypeError
    raise error(f"a value of the type {type(value).__name__} cannot be JSON")


def _encoder(default: Callable[[Any], object]) -> Callable[[object], str]:
    return json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=default).encode


dumps = _encoder(_plain)
dumps_tagged = _encoder(lambda value: {_BYTES_TAG: base64_text(value)} if isinstance(value, _BYTES) else _plain(value))
_dumps_base64 = _encoder(lambda value: base64_text(value) if isinstance(value, _BYTES) else _plain(value))


def dump_call(args: object, tags_bytes: bool) -> tuple[str, bool]:
    """The arguments as JSON, and whether they hold bytes. Those are tagged, or else plain base64 text."""
    if args is None:
        return "{}", False
    try:
        try:
            return dumps(args), False
        except _HoldsBytesError:
            return (dumps_tagged if tags_bytes else _dumps_base64)(args), True
    except (TypeError, ValueError, RecursionError) as error:
        raise BadArgsError(f"the arguments are not JSON: {error}") from error


def _integer(digits: str) -> int | Decimal:
    try:
        return int(digits)
    except ValueError:
        return Decimal(digits)


def loads(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        # Python refuses integers of thousands of digits, which must not make a whole record unreadable.
        return json.loads(text, parse_int=_integer)


def _untagged(fields: dict[str, Any]) -> object:
    if len(fields) != 1 or not isinstance(text := fields.get(_BYTES_TAG), str):
        return fields
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        return fields


def loads_tagged(text: str) -> Any:
    """As `loads`, with `bytes` in place of their tags."""
    return json.loads(text, parse_int=_integer, object_hook=_untagged)
