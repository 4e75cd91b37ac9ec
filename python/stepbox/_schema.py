"""The JSON Schema of a function's parameters."""

import contextlib
import functools
import inspect
import re
import sys
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from ._json import dumps, loads

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
# A line of a Google-style `Args:` section, or a Sphinx field.
_PARAMETER = re.compile(r"^(?:[ \t]+|:param (?:\S+ )?)(\w+)(?: \(.*?\))?: *(\S.*)$", re.MULTILINE)


def _of_type(annotation: Any, within: tuple[object, ...] = ()) -> dict[str, Any]:
    origin, parts = get_origin(annotation) or annotation, get_args(annotation)
    if annotation is Any or annotation is object or annotation in within:
        return {}
    if origin is Annotated:
        notes = [note for note in parts[1:] if isinstance(note, str)]
        return _of_type(parts[0], within) | ({"description": notes[-1]} if notes else {})
    if origin is Literal:
        kinds = {_of_type(type(choice))["type"] for choice in parts}
        return ({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": list(parts)}
    if origin is Union or origin is types.UnionType:
        return {"anyOf": [_of_type(part, within) for part in parts]}
    if origin in _SCALARS:
        return {"type": _SCALARS[origin]}
    if origin in (list, Sequence):
        return {"type": "array", "items": _of_type(parts[0], within) if parts else {}}
    if origin in (dict, Mapping) and (not parts or parts[0] in (str, Any)):
        return {"type": "object"} | ({"additionalProperties": _of_type(parts[1], within)} if parts else {})
    if hasattr(origin, "__required_keys__"):
        return _of_typed_dict(origin, (*within, annotation))
    if hasattr(annotation, "__supertype__"):
        return _of_type(annotation.__supertype__, within)
    if type(annotation).__name__ == "TypeAliasType":
        return _of_type(annotation.__value__, (*within, annotation))
    raise TypeError(f"{inspect.formatannotation(annotation)} is not a JSON type")


def _of_typed_dict(shape: Any, within: tuple[object, ...]) -> dict[str, Any]:
    properties, required = {}, []
    for name, annotation in typing.get_type_hints(shape, include_extras=True).items():
        # By name, since Python 3.10 has these two only in `typing_extensions`.
        mark = getattr(get_origin(annotation), "_name", None)
        is_marked = mark in ("Required", "NotRequired")
        properties[name] = _of_type(get_args(annotation)[0] if is_marked else annotation, within)
        if mark == "Required" or (not is_marked and name in shape.__required_keys__):
            required.append(name)
    return {"type": "object", "properties": properties, "required": required}


def underlying(function: Callable[..., object]) -> Callable[..., object]:
    """What has the name, docstring and module, inside any `partial`."""
    while isinstance(function, functools.partial):
        function = function.func
    return function


def _resolved(annotation: object, function: Callable[..., object]) -> object:
    """One at a time, since others, such as the result's, may name what only a type checker imports."""
    inner = inspect.unwrap(underlying(function))
    module = sys.modules.get(getattr(inner, "__module__", ""))
    names = getattr(inner, "__globals__", None) or getattr(module, "__dict__", {})
    holder = types.SimpleNamespace(__annotations__={"value": annotation})
    return typing.get_type_hints(holder, names, include_extras=True)["value"]


def schema_of(function: Callable[..., object]) -> dict[str, Any]:
    """Raises `TypeError` for a parameter that JSON cannot fill."""
    notes = dict(_PARAMETER.findall(inspect.getdoc(underlying(function)) or ""))
    schema: dict[str, Any] = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    # What a `partial` has bound is the host's choice, which a step must neither see nor replace.
    bound = function.keywords if isinstance(function, functools.partial) else {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            schema["additionalProperties"] = True
            if bound:
                schema["propertyNames"] = {"not": {"enum": list(bound)}}
            continue
        if parameter.kind is parameter.VAR_POSITIONAL or name in bound:
            continue
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f"the parameter `{name}` is positional-only, and arguments come by name")
        try:
            field = (
                {} if parameter.annotation is parameter.empty else _of_type(_resolved(parameter.annotation, function))
            )
        except (TypeError, NameError) as error:
            raise TypeError(f"the parameter `{name}`: {error}") from None
        if name in notes:
            field.setdefault("description", notes[name])
        if parameter.default is parameter.empty:
            schema["required"].append(name)
        else:
            with contextlib.suppress(TypeError, ValueError):
                field["default"] = loads(dumps(parameter.default))
        schema["properties"][name] = field
    return schema
