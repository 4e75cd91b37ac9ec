"""Lets an import succeed that would end the step for want of native code or of a part of the standard library.

The importer gets a placeholder, which fails when it is used. `deferred` decides where that is safe.
"""

import _frozen_importlib
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The host puts it before a module to preload that the step imports in a `try`.
OPTIONAL = "?"

step_module = ""
# Those of the modules being preloaded whose failure the step handles.
optional: set[str] = set()
# By the name of the module that could not be imported. They stay out of `sys.modules`, so a `try` still fails.
placeholders: dict[str, Any] = {}
# The error behind each placeholder, by the outermost import that led to it.
causes: dict[str, Exception] = {}

_find_and_load: Any = vars(_frozen_importlib)["_find_and_load"]


def find_and_load(name: str, importer: object) -> object:
    if placeholders and (known := sys.modules["_stepbox.deferred"].known_placeholder(name)) is not None:
        return known
    try:
        return _find_and_load(name, importer)
    except Exception as error:
        if name.startswith("_stepbox") or isinstance(error, RecursionError | MemoryError) or _is_handled_at_once():
            raise
        from _stepbox import deferred

        if (placeholder := deferred.new_placeholder(name, error)) is None:
            raise
        return placeholder


def _is_handled_at_once() -> bool:
    """The standard library's own failed imports are many, and need no closer look."""
    return sys._getframe(2).f_code.co_filename.startswith("/usr/lib/python")


# `warnings` and tracebacks look past frames with such a file name.
find_and_load.__code__ = find_and_load.__code__.replace(co_filename="<frozen importlib._bootstrap_stepbox>")


def install() -> None:
    vars(_frozen_importlib)["_find_and_load"] = find_and_load


def to_preload(packages: list[str]) -> list[str]:
    """Their plain names."""
    optional.update(name.removeprefix(OPTIONAL) for name in packages if name.startswith(OPTIONAL))
    return [name.removeprefix(OPTIONAL) for name in packages]


def as_given(name: str) -> str:
    return OPTIONAL + name if name in optional else name
