"""Binds named JSON arguments to a function's parameters."""

import base64
import inspect
import json
import sys
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from _stepbox import abi, binary
from _stepbox.errors import StepError

# Windmill's form sends this for a parameter whose default it cannot evaluate.
USE_DEFAULT = "<function call>"

_CONVERSIONS: dict[str, tuple[Callable[[str], object], str]] = {
    "datetime": (datetime.fromisoformat, "a time such as 2025-07-01T12:00:00Z"),
    "date": (lambda text: date.fromisoformat(text.partition("T")[0]), "a date such as 2025-07-01"),
    "bytes": (lambda text: base64.b64decode("".join(text.split()), validate=True), "base64 text"),
}

_scan = json.JSONDecoder().scan_once  # type: ignore[attr-defined]

# Name, whether it has a default, whether it is positional only, and its conversion.
type Parameter = tuple[str, bool, bool, str | None]


def parameters_of(function: Callable[..., object]) -> tuple[list[Parameter], bool]:
    """For a function that is not written out in the source. Also says whether it takes any name."""
    found = inspect.signature(function).parameters.values()
    named = [it for it in found if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
    parameters: list[Parameter] = [
        (it.name, it.default is not it.empty, it.kind is it.POSITIONAL_ONLY, None) for it in named
    ]
    return parameters, any(it.kind is it.VAR_KEYWORD for it in found)


def read(may_hold_bytes: bool) -> dict[str, Any]:
    text = abi.ask(abi.ARGUMENTS).decode()
    if text == "{}":
        return {}
    try:
        parsed = _scan(text, 0)[0]
    except ValueError:
        sys.set_int_max_str_digits(0)
        parsed = json.loads(text)
    named: dict[str, Any] = abi.build(parsed)
    if may_hold_bytes and binary.KEY in text:
        return {name: binary.revived(value) for name, value in named.items()}
    return named


def plain_names(parameters: list[Parameter]) -> list[str] | None:
    """A call with just these arguments, in this order, needs no `bind`. None if every call does."""
    if any(positional_only or conversion for _, _, positional_only, conversion in parameters):
        return None
    return [name for name, has_default, _, _ in parameters if not has_default]


def bind(
    function: Callable[..., object], parameters: list[Parameter], takes_more: bool, named: dict[str, Any]
) -> tuple[list[object], dict[str, object]]:
    """Null counts as missing, and what is missing is the default or else None."""
    positional: list[object] = []
    keywords = {}
    for name, has_default, positional_only, conversion in parameters:
        value = named.pop(name, None)
        if has_default and (value is None or value == USE_DEFAULT):
            if not positional_only:
                continue
            value = inspect.signature(function).parameters[name].default
        elif conversion is not None and value is not None and not (conversion == "bytes" and type(value) is bytes):
            value = _convert(name, value, conversion)
        if positional_only:
            positional.append(value)
        else:
            keywords[name] = value
    if takes_more:
        keywords.update(named)
    return positional, keywords


def _convert(name: str, value: Any, conversion: str) -> object:
    convert, expected = _CONVERSIONS[conversion]
    try:
        return convert(value)
    except AttributeError, TypeError, ValueError:
        raise StepError("bad_args", "BadArguments", f"the argument `{name}` must be {expected}") from None
