"""Puts quoted values in the place of `%s` and `%(name)s`."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from _stepbox.psycopg2.adapters import quote
from _stepbox.psycopg2.exceptions import ProgrammingError

_PLACEHOLDER = re.compile(rb"%(?:\(([^)%]*)(\))?)?(.?)", re.DOTALL)
_MAX_CACHED_BYTES = 4096


class _Template(NamedTuple):
    # With `%s` for every placeholder.
    text: bytes
    # For each placeholder, its name or position.
    keys: list[str | int]
    is_positional: bool
    # psycopg2 reports this only after it has looked for the values.
    fault: str | None


def _parse(query: bytes, codec: str) -> _Template:
    keys: list[str | int] = []
    faults = []

    def replace(placeholder: re.Match[bytes]) -> bytes:
        name, closing, conversion = placeholder.groups()
        if name is None and conversion == b"%":
            return b"%%"
        if name is not None and not closing:
            raise ProgrammingError("incomplete placeholder: '%(' without ')'")
        if keys and isinstance(keys[0], int) != (name is None):
            raise ProgrammingError("argument formats can't be mixed")
        keys.append(len(keys) if name is None else name.decode(codec))
        if not conversion:
            faults.append("incomplete format")
        elif conversion != b"s":
            code = conversion[0]
            faults.append(f"unsupported format character '{code:c}' ({code:#x}) at index {placeholder.end() - 1}")
        return b"%s"

    text = _PLACEHOLDER.sub(replace, query)
    return _Template(text, keys, bool(keys) and isinstance(keys[0], int), faults[0] if faults else None)


_parse_cached = lru_cache(maxsize=256)(_parse)


def merged(query: bytes, values: Any, connection: object, codec: str) -> bytes:
    text, keys, is_positional, fault = (_parse if len(query) > _MAX_CACHED_BYTES else _parse_cached)(query, codec)
    if is_positional:
        if not isinstance(values, tuple | list):
            _require_sequence(values)
        quoted = [quote(values[index], connection) for index in keys]
    else:
        by_name = {name: quote(values[name], connection) for name in dict.fromkeys(keys)}
        quoted = [by_name[name] for name in keys]
    if fault is not None:
        raise ValueError(fault)
    if is_positional and len(values) > len(keys):
        raise TypeError("not all arguments converted during string formatting")
    return text % tuple(quoted)


def _require_sequence(values: object) -> None:
    if type(values) is dict or (isinstance(values, Mapping) and 0 not in values):
        raise TypeError(f"{type(values).__name__} is not a sequence")
    if not hasattr(values, "__getitem__"):
        raise TypeError(f"'{type(values).__name__}' object does not support indexing")
