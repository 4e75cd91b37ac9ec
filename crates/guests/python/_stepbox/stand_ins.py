"""Modules that packages import without need, and that a sandbox does not have.

A stand-in is there only while such a package's modules are being imported. All other code gets the
`ImportError` that tells it to do without.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_FOR_ALL = ("bz2", "lzma", "mmap")
# Others, numpy among them, would make use of it.
_WITH_CTYPES = ("pandas", "sympy")

_offered: tuple[str, ...] = ()


def _switch(names: tuple[str, ...]) -> None:
    global _offered
    from _stepbox.absent import module_named

    for name in _offered:
        sys.modules.pop(name, None)
    sys.modules.update({name: module_named(name) for name in names})
    _offered = names


def offer(module: str, is_of_package: bool) -> tuple[str, ...]:
    """Sets the stand-ins for the import of `module`, and returns those from before."""
    before = _offered
    wanted: tuple[str, ...] = ()
    if is_of_package:
        wanted = (*_FOR_ALL, "ctypes") if module.partition(".")[0] in _WITH_CTYPES else _FOR_ALL
        # It would look for libpq with these.
        if module == "psycopg.pq.misc":
            wanted += ("ctypes", "ctypes.util")
    restore(wanted)
    return before


def restore(names: tuple[str, ...]) -> None:
    if names != _offered:
        _switch(names)


def distutils_spec(path: Sequence[str] | None) -> ModuleSpec | None:
    """setuptools gives `distutils` through a `.pth` file, and a sandbox runs none of those."""
    try:
        finder: ModuleType = __import__("_distutils_hack").DISTUTILS_FINDER
    except ImportError:
        return None
    spec: ModuleSpec | None = finder.find_spec("distutils", path)
    return spec
