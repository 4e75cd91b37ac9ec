"""Fills in `%%name%%`, for the identifiers that a parameter cannot stand for, and Windmill's `%%WM_NAME%%`."""

import os
import re
from collections.abc import Callable
from typing import Any

from _stepbox.errors import StepError
from _stepbox.sql_step.errors import bad_argument
from _stepbox.sql_step.plan import Identifier

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_MARK = re.compile(r"%%(?=(WM_[A-Z_]+|[a-z_][a-z0-9_]*)%%)")
# Nothing that could end a string, a name or a comment.
_HARMLESS = re.compile(r"[\w@.:/+ -]*")


def _checked(identifier: Identifier, arguments: dict[str, Any]) -> str:
    name, choices = identifier["name"], identifier["choices"]
    value = arguments.get(name, identifier["default"])
    if choices and value not in choices:
        raise bad_argument(name, f"must be one of {', '.join(choices)}")
    if not isinstance(value, str) or not _IDENTIFIER.fullmatch(value):
        raise bad_argument(name, "goes into the SQL, and so must be a letter followed by letters, digits and `_`")
    return value


def _variable(name: str) -> str:
    value = os.environ.get(name)
    if value is None:
        raise StepError("unsupported", "Unsupported", f"%%{name}%% has no value here; set the variable {name}")
    if not _HARMLESS.fullmatch(value):
        message = f"%%{name}%% goes into the SQL, and so may hold only letters, digits, spaces and `_@.:/+-`"
        raise StepError("unsupported", "Unsupported", message)
    return value


def interpolator(identifiers: list[Identifier], arguments: dict[str, Any]) -> Callable[[str], str]:
    """Other text between `%%`, as in a pattern of LIKE, is left alone."""
    values = {identifier["name"]: _checked(identifier, arguments) for identifier in identifiers}

    def interpolate(text: str) -> str:
        parts: list[str] = []
        done = 0
        for mark in _MARK.finditer(text):
            name = mark[1]
            if mark.start() >= done and (name in values or name.startswith("WM_")):
                parts += (text[done : mark.start()], values.get(name) or _variable(name))
                done = mark.end(1) + len("%%")
        return "".join(parts) + text[done:]

    return interpolate
