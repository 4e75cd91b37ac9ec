"""The rows of a result, and what describes their columns."""

from collections.abc import Iterator
from functools import total_ordering
from typing import Any

from _stepbox import postgres
from _stepbox.postgres.results import Row
from _stepbox.psycopg2.casters import Caster

_NUMERIC_OID = 1700
# A type's modifier counts the header of a value too.
_HEADER_BYTES = 4


@total_ordering
class Column:
    """An item of `cursor.description`. It also serves as the DB-API's tuple of its first seven fields."""

    __module__ = "psycopg2.extensions"

    def __init__(
        self,
        name: str | None = None,
        type_code: int | None = None,
        display_size: int | None = None,
        internal_size: int | None = None,
        precision: int | None = None,
        scale: int | None = None,
        null_ok: bool | None = None,
        table_oid: int | None = None,
        table_column: int | None = None,
    ) -> None:
        self._items = (name, type_code, display_size, internal_size, precision, scale, null_ok)
        self.name = name
        self.type_code = type_code
        self.display_size = display_size
        self.internal_size = internal_size
        self.precision = precision
        self.scale = scale
        self.null_ok = null_ok
        self.table_oid = table_oid
        self.table_column = table_column

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __iter__(self) -> Iterator[object]:
        return iter(self._items)

    def __eq__(self, other: object) -> bool:
        return self._items == (other._items if isinstance(other, Column) else other)

    def __lt__(self, other: Any) -> bool:
        return self._items < tuple(other)

    def __repr__(self) -> str:
        return f"Column(name={self.name!r}, type_code={self.type_code!r})"


def described(column: postgres.Column, codec: str) -> Column:
    modifier = column.modifier - _HEADER_BYTES if column.modifier > 0 else column.modifier
    size = modifier if column.size == -1 else column.size
    precision = scale = None
    if column.type_oid == _NUMERIC_OID:
        size = modifier >> 16
        precision = size & 0xFFFF
        scale = modifier & 0xFFFF
    return Column(
        column.name.decode(codec),
        column.type_oid,
        internal_size=size,
        precision=precision,
        scale=scale,
        table_oid=column.table_oid or None,
        table_column=column.table_column or None,
    )


def converted(rows: list[Row], casters: list[Caster], cursor: object) -> list[tuple[object, ...]]:
    """Works column by column, so that `map` does most of the looping."""
    if not rows or not casters:
        return [()] * len(rows)
    columns: list[list[object]] = []
    for texts, caster in zip(zip(*rows, strict=True), casters, strict=True):
        decode = caster.decoder_for(cursor)
        if caster.sees_null or None not in texts:
            columns.append(list(map(decode, texts)))
        else:
            columns.append([None if text is None else decode(text) for text in texts])
    return list(zip(*columns, strict=True))


def converted_row(row: Row, casters: list[Caster], cursor: object) -> tuple[object, ...]:
    pairs = zip(row, casters, strict=True)
    return tuple(
        [None if text is None and not caster.sees_null else caster.decoder_for(cursor)(text) for text, caster in pairs]
    )
