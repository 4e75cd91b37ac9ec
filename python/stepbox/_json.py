"""Python values to JSON text, and back."""

import dataclasses
import datetime
import json
import os
import uuid
from collections.abc import Mapping, Set
from decimal import Decimal
from enum import Enum
from typing import Any

from ._errors import BadArgsError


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
    raise TypeError(f"a value of the type {type(value).__name__} cannot be JSON")


dumps = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_plain).encode


def dump_arguments(args: object) -> str:
    if args is None:
        return "{}"
    try:
        return dumps(args)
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
