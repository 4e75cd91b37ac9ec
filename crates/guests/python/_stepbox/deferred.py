"""Decides when a module that cannot be imported gets a placeholder.

That is only where the failure would end the step. Code that imports in a `try` may have a way to do without, and so
gets its error. So does a package while it imports its own parts: what it would do with half of them is unknown.
So does the step's own file, which will surely use what it imports, and had better fail before it has done anything.
"""

import os
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from _stepbox import bytecode, c_sizes, errors, import_hook, importer
from _stepbox.placeholder import placeholder_for

# They are missing on Linux too.
_OF_OTHER_SYSTEMS = ("msvcrt", "nt", "winreg", "winsound")
_MACHINERY = ("<frozen importlib", f"{importer.LIBRARY}/importlib/", f"{importer.RUNTIME}/_stepbox/")


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _has_handler(frame: FrameType) -> bool:
    """Whether `frame` is inside a `try` or a `with`."""
    return any(frame.f_lasti in span for span in bytecode.guarded_spans(frame.f_code))


def _imports_under_way() -> list[str]:
    """The innermost first."""
    return [frame.f_locals["name"] for frame in _frames() if frame.f_code is import_hook.find_and_load.__code__]


def _is_for_a_submodule(name: str) -> bool:
    """Python imports a package on the way to its module, and then expects it in `sys.modules`."""
    return any(outer.startswith(f"{name}.") for outer in _imports_under_way()[1:2])


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _may_defer(name: str) -> bool:
    """Whether the import of `name` that is under way may give a placeholder."""
    callers = [frame for frame in _frames() if not frame.f_code.co_filename.startswith(_MACHINERY)]
    if not callers or callers[0].f_globals.get("__name__") in ("__main__", import_hook.step_module):
        return False
    if any(map(_has_handler, callers)) or _is_for_a_submodule(name):
        return False
    if importer.observer is not None and _imports_under_way()[-1] in import_hook.optional:
        return False
    is_of_library = callers[0].f_code.co_filename.startswith((importer.LIBRARY, importer.RUNTIME))
    own = [frame for frame in callers if _package_of(frame) == name.partition(".")[0]]
    is_half_imported = callers[0] in own and any(frame.f_code.co_name == "<module>" for frame in own)
    return not is_of_library and not is_half_imported


def _is_lacking(module: str, error: Exception) -> bool:
    """Whether `module` is a library, and `error` says that a sandbox cannot have it."""
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names:
        is_library = module == top and top not in _OF_OTHER_SYSTEMS
    else:
        is_library = any(os.path.exists(f"{importer.PACKAGES}/{top}{ending}") for ending in ("", ".py"))
    return is_library and errors.classify(error)[0] == "unsupported"


def _with_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[: length + 1]) for length in range(len(parts))]


def known_placeholder(name: str) -> Any:
    """The placeholder for `name`, if it or a package around it has one and this importer may have it."""
    module = next((module for module in _with_parents(name) if module in import_hook.placeholders), None)
    if module is None or not _may_defer(name):
        return None
    placeholder = import_hook.placeholders[module]
    parent, _, own_name = module.rpartition(".")
    if parent in sys.modules:
        setattr(sys.modules[parent], own_name, placeholder)
    for part in name.split(".")[module.count(".") + 1 :]:
        placeholder = placeholder.__part__(part)
    return placeholder


def new_placeholder(name: str, error: Exception) -> Any:
    """A placeholder for `name`, whose import has failed with `error`, or `None` if the error must stand."""
    module = next((module for module in _with_parents(name) if module not in sys.modules), None)
    if module is None or not _may_defer(name) or not _is_lacking(module, error):
        return None
    import_hook.placeholders[module] = placeholder_for(module, errors.classify(error)[1])
    if module == "ctypes":
        import_hook.placeholders[module].__parts__["sizeof"] = c_sizes.sizeof
    if importer.observer is not None:
        import_hook.causes.setdefault(_imports_under_way()[-1], error)
    return known_placeholder(name)
