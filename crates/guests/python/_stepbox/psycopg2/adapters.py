"""Turns Python's values into SQL."""

import decimal
import math
from collections.abc import Callable
from typing import Any, Self

from _stepbox.postgres import bytea, quoting
from _stepbox.psycopg2.exceptions import ProgrammingError
from _stepbox.psycopg2.session import Session, session_of

_NON_FINITE = {"nan": b"'NaN'::float", "inf": b"'Infinity'::float", "-inf": b"'-Infinity'::float"}


class ISQLQuote:
    """The protocol of adapters, which have `getquoted` and may have `prepare`."""

    __module__ = "psycopg2.extensions"

    def __init__(self, wrapped: object) -> None:
        self._wrapped = wrapped


class Adapter:
    def __init__(self, adapted: Any, /) -> None:
        self.adapted = adapted

    def getquoted(self) -> bytes:
        raise NotImplementedError

    def __conform__(self, protocol: object) -> Self | None:
        return self if protocol is ISQLQuote else None

    def __str__(self) -> str:
        return self.getquoted().decode()


class _PreparedAdapter(Adapter):
    """One whose text depends on the connection. Without one, it means the same under any setting."""

    _connection: object = None
    _session: Session | None = None

    def prepare(self, connection: object) -> None:
        self._session = session_of(connection)
        self._connection = connection

    def _literal(self, text: bytes) -> bytes:
        return quoting.literal(text) if self._session is None else self._session.literal(text)


def _number(text: str) -> bytes:
    # After a minus, as in `1-%s`, another would start a comment.
    return b" " + text.encode() if text[0] == "-" else text.encode()


class AsIs(Adapter):
    def getquoted(self) -> bytes:
        return b"NULL" if self.adapted is None else str(self.adapted).encode()


class Boolean(Adapter):
    def getquoted(self) -> bytes:
        return b"true" if self.adapted else b"false"


# The numbers use the base class's text, since a subclass such as an enum may have any.
class Int(Adapter):
    def getquoted(self) -> bytes:
        return _number(int.__repr__(int(self.adapted)))


class Float(Adapter):
    def getquoted(self) -> bytes:
        value = float(self.adapted)
        text = float.__repr__(value)
        return _number(text) if math.isfinite(value) else _NON_FINITE[text]


class Decimal(Adapter):
    def getquoted(self) -> bytes:
        value = decimal.Decimal(self.adapted)
        return _number(str(value)) if value.is_finite() else b"'NaN'::numeric"


class QuotedString(_PreparedAdapter):
    _encoding = "latin1"

    @property
    def encoding(self) -> str:
        return self._encoding if self._session is None else self._session.codec

    @encoding.setter
    def encoding(self, codec: str) -> None:
        self._encoding = codec

    def getquoted(self) -> bytes:
        if isinstance(self.adapted, str):
            return self._literal(str.encode(self.adapted, self.encoding))
        if isinstance(self.adapted, bytes):
            return self._literal(bytes(memoryview(self.adapted)))
        raise TypeError("can't quote non-string object")


class Binary(_PreparedAdapter):
    def getquoted(self) -> bytes:
        if self.adapted is None:
            return b"NULL"
        try:
            data = memoryview(self.adapted)
        except TypeError:
            raise TypeError(f"can't escape {type(self.adapted).__name__} to binary") from None
        return self._literal(bytea.to_text(data) if data.nbytes else b"") + b"::bytea"


class List(_PreparedAdapter):
    def getquoted(self) -> bytes:
        if not self.adapted:
            return b"'{}'"
        # ARRAY[NULL] would be an array of text, while a literal takes whatever type is needed.
        if (nulls := _only_nulls(self.adapted)) is not None:
            return b"'%b'" % nulls
        items = (b"ARRAY[]" if _is_empty_list(item) else quote(item, self._connection) for item in self.adapted)
        return b"ARRAY[%b]" % b",".join(items)


def _is_empty_list(value: object) -> bool:
    return isinstance(value, list) and not value


def _only_nulls(value: object) -> bytes | None:
    """The text of an array, if it has NULLs and nothing else."""
    if value is None:
        return b"NULL"
    if not isinstance(value, list) or not value:
        return None
    items = []
    for item in value:
        if (text := _only_nulls(item)) is None:
            return None
        items.append(text)
    return b"{%b}" % b",".join(items)


adapters: dict[tuple[type, object], Callable[[Any], Any]] = {
    (bool, ISQLQuote): Boolean,
    (int, ISQLQuote): Int,
    (float, ISQLQuote): Float,
    (str, ISQLQuote): QuotedString,
    (bytes, ISQLQuote): Binary,
    (bytearray, ISQLQuote): Binary,
    (memoryview, ISQLQuote): Binary,
    (list, ISQLQuote): List,
}


def adapt(value: object, protocol: object = ISQLQuote, alternate: object = None, /) -> Any:
    """As PEP 246 has it: by the value's own class, by asking the protocol and the value, or by a base class."""
    if (adapter := adapters.get((type(value), protocol))) is not None:
        return adapter(value)
    for owner, method, argument in ((protocol, "__adapt__", value), (value, "__conform__", protocol)):
        try:
            adapted = getattr(owner, method)(argument) if hasattr(owner, method) else None
        except TypeError:
            continue
        if adapted is not None:
            return adapted
    for base in type(value).__mro__:
        if (adapter := adapters.get((base, protocol))) is not None:
            return adapter(value)
    if alternate is not None:
        return alternate
    raise ProgrammingError(f"can't adapt type '{type(value).__name__}'")


def quote(value: Any, connection: Any) -> bytes:
    """`connection` may be `None`."""
    if value is None:
        return b"NULL"
    # Most values take these two short cuts, unless the user has replaced their adapters.
    kind = type(value)
    if kind is int and adapters.get((int, ISQLQuote)) is Int:
        return b" %d" % value if value < 0 else b"%d" % value
    if kind is str and connection is not None and adapters.get((str, ISQLQuote)) is QuotedString:
        return session_of(connection).literal(value)
    adapter = adapt(value)
    if connection is not None and hasattr(adapter, "prepare"):
        adapter.prepare(connection)
    quoted: bytes | str = adapter.getquoted()
    if isinstance(quoted, str):
        return quoted.encode() if connection is None else session_of(connection).encoded(quoted)
    return quoted
