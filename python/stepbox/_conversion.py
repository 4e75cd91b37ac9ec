"""Turns a tool's JSON arguments into the types that its annotations name."""

import base64
import datetime
import reprlib
import uuid
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, get_args, get_origin

from . import _annotations as annotations
from ._json import base64_text, dumps, loads

# Of the list of problems in one error.
_MOST_CHARACTERS = 1000


class ConversionError(ValueError):
    """A value does not fit its annotation. The message names its place."""


def _mismatch(place: str, wanted: str, value: object) -> ConversionError:
    return ConversionError(f"`{place}` must be {wanted}, not {reprlib.repr(value)}")


def _with_offset(text: str) -> str:
    """Python 3.10 does not read the `Z` that JavaScript writes."""
    return text[:-1] + "+00:00" if text.endswith("Z") else text


def _decimal(text: str) -> Decimal:
    number = Decimal(text)
    if not number.is_finite():
        raise ValueError(text)
    return number


# For each type that crosses as text: what to call it in an error, and what reads it.
_TEXTS: dict[object, tuple[str, Callable[[str], object]]] = {
    datetime.date: ("a date such as 2025-07-01", datetime.date.fromisoformat),
    datetime.datetime: (
        "a date and time such as 2025-07-01T09:30:00Z",
        lambda text: datetime.datetime.fromisoformat(_with_offset(text)),
    ),
    datetime.time: ("a time such as 09:30:00", lambda text: datetime.time.fromisoformat(_with_offset(text))),
    uuid.UUID: ("a UUID", uuid.UUID),
    Decimal: ("a decimal number", _decimal),
}
# For each of JSON's own types: what to call it, and the values that it takes as they are.
_SCALARS: dict[object, tuple[str, tuple[type, ...]]] = {
    str: ("a string", (str,)),
    int: ("an integer", (int,)),
    float: ("a number", (int, float)),
    bool: ("a boolean", (bool,)),
    type(None): ("null", (type(None),)),
}


def converted(types: Mapping[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _LENIENT.convert(types.get(name, Any), value, name) for name, value in arguments.items()}


class _Converter:
    """It checks all that it converts, since a schema does not tell which member of a union a value fits."""

    def __init__(self, is_exact: bool) -> None:
        """Unless `is_exact`, bytes and their base64 text stand in for each other, as they do for the schema."""
        self._is_exact = is_exact

    def convert(self, annotation: Any, value: Any, place: str) -> object:
        if annotation is Any or annotation is object:
            return value
        if (inner := annotations.wrapped(annotation)) is not annotation:
            return self.convert(inner, value, place)
        origin = get_origin(annotation) or annotation
        parts = get_args(annotation)
        if origin in _SCALARS:
            return self._scalar(origin, value, place)
        if origin in annotations.UNIONS:
            return self._union(parts, value, place)
        if origin in annotations.BYTES:
            return origin(self._bytes(value, place))
        if origin in _TEXTS:
            return _from_text(origin, value, place)
        if (choices := annotations.choices_of(annotation)) is not None:
            return _choice(choices, value, place)
        if (positions := annotations.positions_of(annotation)) is not None:
            return self._tuple(origin, positions, value, place)
        if origin in annotations.COLLECTIONS:
            return self._collection(origin, parts[0] if parts else Any, value, place)
        if annotations.is_pydantic_model(origin):
            return _model(origin, value, place)
        if not isinstance(value, dict):
            raise _mismatch(place, "an object", value)
        if origin in annotations.MAPPINGS:
            item_type = parts[1] if parts else Any
            return {key: self.convert(item_type, item, f"{place}.{key}") for key, item in value.items()}
        return self._object(origin, value, place)

    def _scalar(self, kind: type, value: object, place: str) -> object:
        wanted, taken = _SCALARS[kind]
        if type(value) in taken:
            return value
        if not self._is_exact and kind is str and isinstance(value, bytes):
            return base64_text(value)
        if not self._is_exact and kind is int and isinstance(value, float) and value.is_integer():
            return int(value)
        raise _mismatch(place, wanted, value)

    def _bytes(self, value: object, place: str) -> bytes:
        if isinstance(value, bytes):
            return value
        if self._is_exact or not isinstance(value, str):
            raise _mismatch(place, "bytes", value)
        try:
            return base64.b64decode(value, validate=True)
        except ValueError:
            raise _mismatch(place, "bytes or base64 text", value) from None

    def _union(self, members: Sequence[Any], value: object, place: str) -> object:
        """The first member that fits exactly, or else the first that fits at all."""
        problems: dict[int, str] = {}
        for converter in (self,) if self._is_exact else (_EXACT, self):
            for index, member in enumerate(members):
                try:
                    return converter.convert(member, value, place)
                except ConversionError as error:
                    if member is not type(None):
                        problems[index] = str(error)
        if len(problems) == 1:
            raise ConversionError(*problems.values())
        reasons = "; ".join(problems.values())[:_MOST_CHARACTERS]
        raise ConversionError(f"`{place}` fits none of its types: {reasons}")

    def _tuple(self, kind: Any, positions: Sequence[Any], value: object, place: str) -> object:
        if not isinstance(value, list) or len(value) != len(positions):
            raise _mismatch(place, f"a list of {len(positions)} items", value)
        items = [self.convert(positions[index], item, f"{place}[{index}]") for index, item in enumerate(value)]
        return tuple(items) if kind is tuple else kind(*items)

    def _collection(self, kind: object, item_type: Any, value: object, place: str) -> object:
        if not isinstance(value, list):
            raise _mismatch(place, "a list", value)
        items = [self.convert(item_type, item, f"{place}[{index}]") for index, item in enumerate(value)]
        try:
            return annotations.COLLECTIONS[kind](items)
        except TypeError as error:
            raise ConversionError(f"`{place}` cannot be a set: {error}") from None

    def _object(self, shape: Any, value: dict[str, Any], place: str) -> object:
        """A `TypedDict`, which may have more keys than it names, or a dataclass."""
        fields = {name: field for name, field in annotations.fields_of(shape).items() if field.is_settable}
        is_dict = annotations.is_typed_dict(shape)
        if missing := [name for name, field in fields.items() if field.is_required and name not in value]:
            raise ConversionError(f"`{place}` lacks the field `{missing[0]}`")
        if not is_dict and (unknown := [name for name in value if name not in fields]):
            raise ConversionError(f"`{place}` has no field {reprlib.repr(unknown[0])}; it has {', '.join(fields)}")
        items = dict(value)
        # Flat values first: one of them tells the members of a union apart, before a whole tree is converted in vain.
        for name in sorted(value, key=lambda name: isinstance(value[name], dict | list)):
            if name in fields:
                items[name] = self.convert(fields[name].annotation, value[name], f"{place}.{name}")
        try:
            return items if is_dict else shape(**items)
        except (TypeError, ValueError) as error:
            raise ConversionError(f"`{place}` is not a valid {shape.__name__}: {error}") from None


_EXACT = _Converter(is_exact=True)
_LENIENT = _Converter(is_exact=False)


def _from_text(kind: object, value: object, place: str) -> object:
    wanted, read = _TEXTS[kind]
    if not (isinstance(value, str) or (kind is Decimal and type(value) in (int, float))):
        raise _mismatch(place, wanted, value)
    try:
        return read(str(value))
    except (ValueError, ArithmeticError):
        raise _mismatch(place, wanted, value) from None


def _choice(choices: Sequence[object], value: object, place: str) -> object:
    values = loads(dumps(choices))
    for choice, candidate in zip(choices, values, strict=True):
        # To Python, `True == 1`.
        if candidate == value and isinstance(candidate, bool) == isinstance(value, bool):
            return choice
    raise _mismatch(place, f"one of {dumps(values)}", value)


def _model(model: Any, value: object, place: str) -> object:
    try:
        # A strict model takes a date as text only from JSON, which cannot hold bytes.
        text = dumps(value)
    except TypeError:
        text = None
    try:
        return model.model_validate(value) if text is None else model.model_validate_json(text)
    except ValueError as error:
        raise ConversionError(f"`{place}` is not a valid {model.__name__}: {_problems(error)}") from None


def _problems(error: Any) -> str:
    """Those of pydantic's `ValidationError`, without its links and its copies of the input."""
    if not hasattr(error, "errors"):
        return str(error)
    lines = [f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ") for problem in error.errors()]
    return "; ".join(lines)[:_MOST_CHARACTERS]
