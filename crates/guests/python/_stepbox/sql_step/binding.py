"""Turns JSON arguments into bound parameters, by Windmill's rules. They are sent apart from the statement."""

import base64
import json
from collections.abc import Callable
from datetime import UTC, datetime, time
from typing import Any, NamedTuple

from _stepbox.sql_step.errors import bad_argument, warn
from _stepbox.sql_step.oids import INFERRED, OIDS
from _stepbox.sql_step.plan import Parameter, SqlType

_JSON = ("json", "jsonb")
_INTEGERS = ("int2", "int4", "int8", "oid")


class Bound(NamedTuple):
    type_oid: int
    value: bytes | None


# For a number that a statement skips.
UNUSED = Bound(OIDS["text"][0], None)


def _moment(text: str) -> datetime:
    """Without a zone it is in UTC, whatever the server's setting is."""
    moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _wall_clock(text: str) -> datetime:
    """The server would drop an offset in silence."""
    moment = _moment(text)
    if moment.utcoffset():
        raise ValueError
    return moment.replace(tzinfo=None)


def _time(text: str, *, keeps_zone: bool) -> str:
    of_day = _wall_clock(text).time() if "-" in text[:5] else time.fromisoformat(text)
    if of_day.utcoffset() and not keeps_zone:
        raise ValueError
    return of_day.isoformat()


# For the types whose JSON is not what the server would read: the conversion, and what it takes.
_FROM_TEXT: dict[str, tuple[Callable[[str], str], str]] = {
    "bytea": (lambda text: f"\\x{base64.b64decode(text, validate=True).hex()}", "base64 text"),
    "date": (lambda text: _wall_clock(text).date().isoformat(), "a date such as 2025-07-01"),
    "time": (lambda text: _time(text, keeps_zone=False), "a time such as 12:00:00, with no offset"),
    "timetz": (lambda text: _time(text, keeps_zone=True), "a time such as 12:00:00+02:00"),
    "timestamp": (lambda text: _wall_clock(text).isoformat(), "a time such as 2025-07-01T12:00:00, with no offset"),
    "timestamptz": (lambda text: _moment(text).isoformat(), "a time such as 2025-07-01T12:00:00Z"),
}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def _text(value: object, type_name: str) -> str:
    """What the server reads as a value of this type."""
    if type_name not in _FROM_TEXT:
        return value if isinstance(value, str) and type_name not in _JSON else _json(value)
    convert, expected = _FROM_TEXT[type_name]
    try:
        if isinstance(value, str):
            return convert(value)
    except ValueError:
        pass
    raise TypeError(f"must be {expected}")


def _element(value: object, type_name: str) -> str:
    if value is None and type_name not in _JSON:
        return "NULL"
    if isinstance(value, list | dict) and type_name not in _JSON:
        raise TypeError(f"must be a flat list, as its type is {type_name}[]")
    return '"' + _text(value, type_name).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _sent_as(value: object, declared: str | None) -> str:
    """The name of the type that a single value is bound with. A cast in the statement does the rest."""
    if declared is None and isinstance(value, bool):
        return "bool"
    if declared is None and isinstance(value, int):
        return "int8" if -(2**63) <= value < 2**63 else "numeric"
    if isinstance(value, float) and (declared is None or declared in _INTEGERS):
        return "float8"
    # A cast then reads the text as JSON.
    if declared is None or (declared in _JSON and isinstance(value, str)):
        return "text"
    return declared


def _bound(value: object, declared: SqlType | None) -> Bound:
    if declared is None or not declared["is_array"]:
        name = _sent_as(value, declared["name"] if declared else None)
        return Bound(
            OIDS[name][0] if name in OIDS else INFERRED, None if value is None else _text(value, name).encode()
        )
    name = declared["name"]
    oid = OIDS[name][1] if name in OIDS else INFERRED
    if isinstance(value, list):
        return Bound(oid, f"{{{','.join(_element(item, name) for item in value)}}}".encode())
    if isinstance(value, str):
        return Bound(OIDS["text"][0], value.encode())
    if value is not None:
        raise TypeError(f"must be a list, as its type is {name}[]")
    return Bound(oid, None)


def _may_be_rounded(value: object) -> bool:
    numbers = value if isinstance(value, list) else [value]
    return any(isinstance(number, float) and float(f"{number:.15g}") != number for number in numbers)


def bind(parameter: Parameter, arguments: dict[str, Any]) -> Bound:
    """Only a missing argument gets the default. A null is NULL."""
    name = parameter["name"]
    if name not in arguments and "default" not in parameter:
        # A comment that is nearly a declaration names nothing, as in Windmill.
        hint = f"; to name it, write a line of exactly `-- {name} name` or `-- {name} name (type) = default`"
        warn(f"the argument `{name}` is missing and has no default, so it is NULL{hint if name[0] == '$' else ''}")
    value, declared = arguments.get(name, parameter.get("default")), parameter["type"]
    if declared and declared["name"] == "numeric" and _may_be_rounded(value):
        warn(f"the argument `{name}` has more digits than a double is sure to keep; pass it as a JSON string")
    try:
        return _bound(value, declared)
    except TypeError as error:
        raise bad_argument(name, str(error)) from None
    except ValueError:
        raise bad_argument(name, "holds text that is not valid Unicode, or a number that is too large") from None
