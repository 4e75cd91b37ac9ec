"""Turns the server's rows into Windmill's JSON."""

import json
import math
import struct
from collections.abc import Callable
from decimal import Decimal

from _stepbox.errors import unsupported
from _stepbox.postgres import Column, Connection, Result, arrays, bytea
from _stepbox.sql_step import times
from _stepbox.sql_step.database import STYLES, has_style
from _stepbox.sql_step.errors import warn
from _stepbox.sql_step.oids import OIDS, VOID
from _stepbox.sql_step.plan import Collection

type Decoder = Callable[[bytes], object]

# A double keeps this many digits of any number.
_SAFE_DIGITS = 15


def _double(text: bytes) -> float | str:
    """JSON has no NaN or infinity."""
    number = float(text)
    return number if math.isfinite(number) else text.decode()


def _single(text: bytes) -> float | str:
    """Windmill widens it, so that 0.1 is 0.10000000149011612."""
    number = _double(text)
    return number if isinstance(number, str) else struct.unpack("f", struct.pack("f", number))[0]


def _decimal(text: str) -> float | str:
    number = float(text)
    if not math.isfinite(number):
        return text
    if len(text) > _SAFE_DIGITS and Decimal(repr(number)) != Decimal(text):
        warn("a number in the result was rounded to a double, as in Windmill; cast it to text to keep it exact")
    return number


_parse_json = json.JSONDecoder(parse_float=_decimal).decode

_DECODERS: dict[str, Decoder] = {
    "bool": lambda text: text == b"t",
    "bit": lambda text: text == b"1" if len(text) == 1 else text.decode(),
    "bytea": lambda text: f"\\x{bytea.from_text(text).hex()}",
    "float4": _single,
    "float8": _double,
    "numeric": lambda text: _decimal(text.decode()),
    "interval": times.interval,
    "time": times.time_of_day,
    "timetz": times.time_in_utc,
    **dict.fromkeys(("int2", "int4", "int8", "oid"), int),
    **dict.fromkeys(("json", "jsonb"), lambda text: _parse_json(text.decode())),
    **dict.fromkeys(("timestamp", "timestamptz"), times.timestamp),
}
_STYLED_BY = {"date": "DateStyle", "timestamp": "DateStyle", "timestamptz": "DateStyle", "interval": "IntervalStyle"}
_TYPE_NAMES = {oid: name for name, oids in OIDS.items() for oid in oids}


def _elements(item: object, decode: Decoder) -> object:
    if isinstance(item, list):
        return [_elements(inner, decode) for inner in item]
    return decode(item) if isinstance(item, bytes) else None


def _decoder(column: Column, connection: Connection) -> Decoder:
    """A type that is not known here gives the server's text."""
    name = _TYPE_NAMES.get(column.type_oid)
    if name is None:
        return (lambda _: None) if column.type_oid == VOID else bytes.decode
    if (setting := _STYLED_BY.get(name)) and not has_style(connection, setting):
        raise unsupported(f"a column of the type {name}, while {setting} is not {STYLES[setting]},")
    decode = _DECODERS.get(name, bytes.decode)
    return decode if column.type_oid == OIDS[name][0] else lambda text: _elements(arrays.parse(text), decode)


def collect(result: Result, collection: Collection, connection: Connection) -> object:
    """One statement's part of the step's result."""
    if connection.parameters.get("client_encoding", "UTF8") != "UTF8":
        raise unsupported("a client_encoding other than UTF8")
    columns = result.columns[:1] if collection["scalar"] else result.columns
    names = [column.name.decode() for column in columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        warn(f"several columns are called `{repeated}`, and a row keeps only the last; name them with AS")
    fields = [(index, names[index], _decoder(column, connection)) for index, column in enumerate(columns)]
    rows = [
        {name: None if (text := row[index]) is None else decode(text) for index, name, decode in fields}
        for row in (result.rows[:1] if collection["first_row_only"] else result.rows)
    ]
    values = [next(iter(row.values()), None) for row in rows] if collection["scalar"] else rows
    return next(iter(values), None) if collection["first_row_only"] else values
