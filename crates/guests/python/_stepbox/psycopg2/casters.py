"""Turns the server's text into Python's values."""

from collections.abc import Callable, Iterable
from datetime import timezone
from decimal import Decimal
from typing import Any

from _stepbox.postgres import arrays, bytea
from _stepbox.psycopg2 import time_decoders
from _stepbox.psycopg2.exceptions import DataError, InterfaceError
from _stepbox.psycopg2.session import session_of

type Decoder = Callable[[Any], object]

_BOOLEANS = {b"t": True, b"T": True, b"f": False, b"F": False}


class Caster:
    """Converts the types whose oids are `values`, and is equal to each of those."""

    def __init__(
        self, values: Iterable[int], name: str | None, decoder_for: Callable[[Any], Decoder], *, sees_null: bool = False
    ) -> None:
        self.values = tuple(values)
        self.name = name
        # Given a cursor or `None`, it gives the function that converts bytes.
        self.decoder_for = decoder_for
        # Whether that function is called for NULL too.
        self.sees_null = sees_null

    def __call__(self, value: str | bytes | None, cursor: Any) -> object:
        if value is None:
            return None
        return self.decoder_for(cursor)(value.encode(_codec_of(cursor)) if isinstance(value, str) else value)

    def __eq__(self, other: object) -> bool:
        return any(oid in self.values for oid in (other.values if isinstance(other, Caster) else [other]))

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<psycopg2._psycopg.type {self.name!r} at {id(self):#x}>"


def _codec_of(cursor: Any) -> str:
    return "utf_8" if cursor is None else session_of(cursor).codec


def new_type(values: tuple[int, ...], name: str | None = None, castobj: Any = None, baseobj: object = None) -> Caster:
    if not isinstance(values, tuple):
        raise TypeError(f"argument 1 must be tuple, not {type(values).__name__}")

    def decoder_for(cursor: Any) -> Decoder:
        codec = _codec_of(cursor)
        return lambda text: castobj(None if text is None else text.decode(codec), cursor)

    return Caster(values, name, decoder_for, sees_null=True)


def new_array_type(values: tuple[int, ...], name: str | None, baseobj: Caster) -> Caster:
    if not isinstance(baseobj, Caster):
        raise TypeError(f"argument 3 must be psycopg2._psycopg.type, not {type(baseobj).__name__}")

    def decoder_for(cursor: Any) -> Decoder:
        decode_item = baseobj.decoder_for(cursor)

        def convert(item: arrays.Array | bytes | None) -> object:
            if isinstance(item, list):
                return [convert(inner) for inner in item]
            return decode_item(item) if item is not None or baseobj.sees_null else None

        def decode(text: bytes) -> object:
            if cursor is not None:
                session_of(cursor).require_safe_encoding(text)
            try:
                items = arrays.parse(text)
            except ValueError as error:
                raise DataError(str(error)) from None
            return convert(items)

        return decode

    return Caster(values, name, decoder_for)


def register_type(caster: Caster, scope: Any = None, /) -> None:
    if not isinstance(caster, Caster):
        raise TypeError(f"argument 1 must be psycopg2._psycopg.type, not {type(caster).__name__}")
    if scope is not None and not hasattr(scope, "string_types"):
        raise TypeError("argument 2 must be a connection, cursor or None")
    (string_types if scope is None else scope.string_types).update(dict.fromkeys(caster.values, caster))


def caster_for(oid: int, cursor: Any, *, is_binary: bool = False) -> Caster:
    # The rows of a BINARY cursor have no text to read.
    if is_binary:
        return Caster((oid,), None, lambda _: memoryview)
    own: Caster | None = cursor.string_types.get(oid) or cursor.connection.string_types.get(oid)
    return own or string_types.get(oid) or BUILT_IN["STRING"]


def _text(cursor: Any) -> Decoder:
    codec = _codec_of(cursor)
    return bytes.decode if codec == "utf_8" else lambda text: text.decode(codec)


def _boolean(text: bytes) -> bool:
    try:
        return _BOOLEANS[text[:1]]
    except KeyError:
        raise InterfaceError(f"can't parse boolean: {text.decode(errors='replace')!r}") from None


def _binary(text: bytes) -> memoryview[bytes]:
    return memoryview(bytea.from_text(text)).cast("c")


def _zone_factory(cursor: Any) -> time_decoders.ZoneFactory:
    factory: time_decoders.ZoneFactory = timezone if cursor is None else cursor.tzinfo_factory
    return factory


def _time(cursor: Any) -> Decoder:
    return lambda text: time_decoders.to_time(text, _zone_factory(cursor))


def _timestamp(cursor: Any) -> Decoder:
    return lambda text: time_decoders.to_datetime(text, _zone_factory(cursor), has_zone=False)


def _timestamptz(cursor: Any) -> Decoder:
    return lambda text: time_decoders.to_datetime(text, _zone_factory(cursor), has_zone=True)


_TEXT_OIDS = (19, 18, 25, 1042, 1043)
_TEXT_ARRAY_OIDS = (1002, 1003, 1009, 1014, 1015)
# The names of a caster, its oids, those of its arrays, and its decoder. Of two with one oid, the later is registered.
_TYPES: list[tuple[str, tuple[int, ...], tuple[int, ...], Callable[[Any], Decoder]]] = [
    ("NUMBER", (20, 23, 21, 701, 700, 1700), (), lambda _: float),
    ("LONGINTEGER", (20,), (1016,), lambda _: int),
    ("INTEGER", (23, 21), (1005, 1006, 1007), lambda _: int),
    ("ROWID", (26,), (1028, 1013), lambda _: int),
    ("FLOAT", (701, 700), (1021, 1022), lambda _: float),
    ("DECIMAL", (1700,), (1231,), lambda _: lambda text: Decimal(text.decode())),
    ("BYTES", _TEXT_OIDS, _TEXT_ARRAY_OIDS, lambda _: bytes),
    ("UNICODE STRING", _TEXT_OIDS, _TEXT_ARRAY_OIDS, _text),
    ("UNKNOWN", (705,), (), _text),
    ("INET", (), (1041,), _text),
    ("CIDR", (), (651,), _text),
    ("MACADDR", (), (1040,), _text),
    ("BOOLEAN", (16,), (1000,), lambda _: _boolean),
    ("BINARY", (17,), (1001,), lambda _: _binary),
    ("PYDATE DATE", (1082,), (1182,), lambda _: time_decoders.to_date),
    ("PYTIME TIME", (1083, 1266), (1183, 1270), _time),
    ("PYDATETIME DATETIME", (1114,), (1115,), _timestamp),
    ("PYDATETIMETZ DATETIMETZ", (1184,), (1185,), _timestamptz),
    ("PYINTERVAL INTERVAL", (704, 1186), (1187,), lambda _: time_decoders.to_timedelta),
]


def _built_in() -> dict[str, Caster]:
    casters = {}
    for names, oids, array_oids, decoder_for in _TYPES:
        for name in names.split():
            caster = Caster(oids, name, decoder_for)
            if oids:
                casters[name] = caster
            if array_oids:
                casters[f"{name}ARRAY"] = new_array_type(array_oids, f"{name}ARRAY", caster)
    return casters


BUILT_IN = _built_in()
string_types = {oid: caster for caster in BUILT_IN.values() for oid in caster.values}
