"""Reads type annotations, for the modules that describe a tool and convert its arguments."""

import dataclasses
import functools
import inspect
import sys
import types
import typing
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, MutableSet, Sequence, Set
from enum import Enum
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

UNIONS = (Union, types.UnionType)
BYTES = (bytes, bytearray, memoryview)
MAPPINGS = (dict, Mapping, MutableMapping)
# What a JSON array becomes, for each type whose items are all alike.
COLLECTIONS: dict[object, Callable[[list[Any]], object]] = {
    list: list,
    Sequence: list,
    MutableSequence: list,
    tuple: tuple,
    set: set,
    Set: set,
    MutableSet: set,
    frozenset: frozenset,
}
_KEPT_CLASSES = 256


class Field(NamedTuple):
    annotation: Any
    is_required: bool
    is_settable: bool = True


def underlying(function: Callable[..., object]) -> Callable[..., object]:
    """What has the name, docstring and module, inside any `partial`."""
    while isinstance(function, functools.partial):
        function = function.func
    return function


def resolved(annotation: object, function: Callable[..., object]) -> object:
    """One at a time, since others, such as the result's, may name what only a type checker imports."""
    inner = inspect.unwrap(underlying(function))
    module = sys.modules.get(getattr(inner, "__module__", ""))
    names = getattr(inner, "__globals__", None) or getattr(module, "__dict__", {})
    holder = types.SimpleNamespace(__annotations__={"value": annotation})
    return typing.get_type_hints(holder, names, include_extras=True)["value"]


def wrapped(annotation: Any) -> Any:
    """The type behind `Annotated`, a `NewType` or a `type` statement. For any other, the annotation itself."""
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[0]
    if hasattr(annotation, "__supertype__"):
        return annotation.__supertype__
    if type(annotation).__name__ == "TypeAliasType":
        return type(None) if annotation.__value__ is None else annotation.__value__
    return annotation


def choices_of(annotation: Any) -> Sequence[object] | None:
    """The values of a `Literal`, or the members of an enum."""
    origin = get_origin(annotation) or annotation
    if origin is Literal:
        return get_args(annotation)
    return list(origin) if isinstance(origin, type) and issubclass(origin, Enum) else None


def positions_of(annotation: Any) -> Sequence[Any] | None:
    """The type of each item of a tuple that has a fixed length."""
    origin = get_origin(annotation) or annotation
    if isinstance(origin, type) and issubclass(origin, tuple) and hasattr(origin, "_fields"):
        return [_hints(origin).get(name, Any) for name in origin._fields]
    parts = get_args(annotation)
    return parts if origin is tuple and parts and parts[-1] is not Ellipsis else None


def is_pydantic_model(origin: object) -> bool:
    """By its methods, since pydantic is optional."""
    return isinstance(origin, type) and hasattr(origin, "model_json_schema") and hasattr(origin, "model_validate")


def is_typed_dict(origin: object) -> bool:
    return hasattr(origin, "__required_keys__")


def is_dataclass(origin: object) -> bool:
    return isinstance(origin, type) and dataclasses.is_dataclass(origin)


def fields_of(shape: Any) -> dict[str, Field]:
    """Those of a `TypedDict` or a dataclass."""
    hints = _hints(shape)
    if is_typed_dict(shape):
        return {name: _key(annotation, name in shape.__required_keys__) for name, annotation in hints.items()}
    for name, annotation in hints.items():
        if isinstance(annotation, dataclasses.InitVar):
            raise TypeError(f"{shape.__name__}.{name} is an InitVar, which is not supported")
    return {
        field.name: Field(hints[field.name], field.default is field.default_factory is dataclasses.MISSING, field.init)
        for field in dataclasses.fields(shape)
    }


def _key(annotation: Any, is_required: bool) -> Field:
    # By name, since Python 3.10 has these two only in `typing_extensions`.
    mark = getattr(get_origin(annotation), "_name", None)
    if mark in ("Required", "NotRequired"):
        return Field(get_args(annotation)[0], mark == "Required")
    return Field(annotation, is_required)


@functools.lru_cache(_KEPT_CLASSES)
def _hints(shape: Any) -> dict[str, Any]:
    return typing.get_type_hints(shape, include_extras=True)
