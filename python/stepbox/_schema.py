"""The JSON Schemas of a function's parameters and of its result."""

import contextlib
import datetime
import functools
import inspect
import re
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from . import _annotations as annotations
from ._json import dumps, loads
from ._pydantic_schema import model_schema

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_FORMATS = {datetime.date: "date", datetime.datetime: "date-time", datetime.time: "time", uuid.UUID: "uuid"}
_CONTAINERS = {*annotations.UNIONS, *annotations.COLLECTIONS, *annotations.MAPPINGS}
# A line of a Google-style `Args:` section, or a Sphinx field.
_PARAMETER = re.compile(r"^(?:[ \t]+|:param (?:\S+ )?)(\w+)(?: \(.*?\))?: *(\S.*)$", re.MULTILINE)


class Parameters(NamedTuple):
    schema: dict[str, Any]
    annotations: dict[str, Any]
    needs_conversion: bool
    """One of them has a type that JSON lacks."""
    takes_bytes: bool


class _Describer:
    def __init__(self, is_result: bool) -> None:
        self._is_result = is_result
        self.needs_conversion = False

    def schema(self, annotation: Any, within: tuple[object, ...] = ()) -> dict[str, Any]:
        """`within` holds the types around it. One that holds itself takes anything at that place."""
        if annotation is Any or annotation is object or annotation in within:
            return {}
        if get_origin(annotation) not in _CONTAINERS:
            within = (*within, annotation)
        if (inner := annotations.wrapped(annotation)) is not annotation:
            extras = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
            notes = [note for note in extras if isinstance(note, str)]
            return self.schema(inner, within) | ({"description": notes[-1]} if notes else {})
        if (schema := self._of_json_type(annotation, within)) is not None:
            return schema
        if (schema := self._of_python_type(annotation, within)) is not None:
            self.needs_conversion = True
            return schema
        if self._is_result:
            return {}
        raise TypeError(f"{inspect.formatannotation(annotation)} is not a JSON type")

    def _of_json_type(self, annotation: Any, within: tuple[object, ...]) -> dict[str, Any] | None:
        origin = get_origin(annotation) or annotation
        parts = get_args(annotation)
        if origin is Literal and all(type(choice) in _SCALARS for choice in parts):
            return _of_choices(parts)
        if origin in annotations.UNIONS:
            return {"anyOf": [self.schema(part, within) for part in parts]}
        if origin in _SCALARS:
            return {"type": _SCALARS[origin]}
        if annotations.COLLECTIONS.get(origin) is list:
            return self._of_collection(parts, within)
        if origin in annotations.MAPPINGS and (not parts or parts[0] in (str, Any) or self._is_result):
            return {"type": "object"} | ({"additionalProperties": self.schema(parts[1], within)} if parts else {})
        if annotations.is_typed_dict(origin):
            return self._of_fields(origin, within)
        return None

    def _of_python_type(self, annotation: Any, within: tuple[object, ...]) -> dict[str, Any] | None:
        origin = get_origin(annotation) or annotation
        if (choices := annotations.choices_of(annotation)) is not None:
            return _of_choices(choices)
        if (positions := annotations.positions_of(annotation)) is not None:
            items = [self.schema(part, within) for part in positions]
            return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
        if origin in annotations.COLLECTIONS:
            return self._of_collection(get_args(annotation), within)
        if origin in annotations.BYTES:
            return {"type": "string", "contentEncoding": "base64"}
        if origin in _FORMATS:
            return {"type": "string", "format": _FORMATS[origin]}
        if origin is Decimal:
            return {"type": "string" if self._is_result else ["string", "number"]}
        if annotations.is_pydantic_model(origin):
            return model_schema(origin, self._is_result)
        if annotations.is_dataclass(origin):
            return self._of_fields(origin, within) | {"additionalProperties": False}
        return None

    def _of_collection(self, parts: tuple[Any, ...], within: tuple[object, ...]) -> dict[str, Any]:
        return {"type": "array", "items": self.schema(parts[0], within) if parts else {}}

    def _of_fields(self, shape: Any, within: tuple[object, ...]) -> dict[str, Any]:
        # A dataclass that is returned has all of its fields.
        has_all = self._is_result and annotations.is_dataclass(shape)
        fields = {name: field for name, field in annotations.fields_of(shape).items() if has_all or field.is_settable}
        return {
            "type": "object",
            "properties": {name: self.schema(field.annotation, within) for name, field in fields.items()},
            "required": [name for name, field in fields.items() if has_all or field.is_required],
        }


def _of_choices(choices: Sequence[object]) -> dict[str, Any]:
    values = loads(dumps(choices))
    kinds = {_SCALARS.get(type(value)) for value in values}
    return ({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}) | {"enum": values}


def _mentions_bytes(schema: object) -> bool:
    if isinstance(schema, dict):
        return schema.get("contentEncoding") == "base64" or any(map(_mentions_bytes, schema.values()))
    return isinstance(schema, list) and any(map(_mentions_bytes, schema))


def parameters_of(function: Callable[..., object]) -> Parameters:
    """Raises `TypeError` for a parameter that JSON cannot fill."""
    notes = dict(_PARAMETER.findall(inspect.getdoc(annotations.underlying(function)) or ""))
    schema: dict[str, Any] = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    types: dict[str, Any] = {}
    describer = _Describer(is_result=False)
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
            is_annotated = parameter.annotation is not parameter.empty
            types[name] = annotations.resolved(parameter.annotation, function) if is_annotated else Any
            field = describer.schema(types[name])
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
    return Parameters(schema, types, describer.needs_conversion, _mentions_bytes(schema))


def result_schema_of(function: Callable[..., object]) -> dict[str, Any] | None:
    """`None` where the annotation is missing or cannot be read, since the schema is only a hint for models."""
    try:
        given = inspect.signature(function).return_annotation
        if given is inspect.Signature.empty:
            return None
        annotation = annotations.resolved(given, function)
        if get_origin(annotation) in (Awaitable, Coroutine):
            annotation = get_args(annotation)[-1]
        schema: dict[str, Any] = loads(dumps(_Describer(is_result=True).schema(annotation)))
    except Exception:
        return None
    return schema or None
