"""Imports libraries while a step is prepared, so that its runs find them in the image."""

import marshal
import os
import sys
import time
from collections.abc import Callable, Container
from contextlib import suppress
from typing import Any

from _stepbox import abi, importer, warm_ups

# They do their work when they are imported.
_SCRIPTS = ("this", "antigravity", "__hello__", "__phello__")
# It notes the current year when it is imported, to read years of two digits.
_DATE_PARSER = "dateutil.parser._parser"
_SYMPY_GENERATORS = "sympy.core.random"
# It draws a key when it is imported.
_OPENAI_SIGNER = "openai.lib.bedrock"
# `refreshers` makes good what the first four read. The others seed hash tables, number symbols and count processors.
_EXCUSED = (
    _DATE_PARSER,
    _OPENAI_SIGNER,
    "numpy.random",
    _SYMPY_GENERATORS,
    *warm_ups.HASH_SEEDERS,
    "openpyxl.styles.builtins",
    "pydantic warm-up",
    "sympy.core.symbol",
    "pandas warm-up",
)
# The state of each module's global generator. A package that draws from one, or seeds it, must do so in every run.
_GENERATOR_STATES: dict[str, Callable[[Any], object]] = {
    "random": lambda random: random._inst.getstate(),
    "numpy.random": lambda random: marshal.dumps(random.get_state(), 0),
    _SYMPY_GENERATORS: lambda random: random.rng.getstate(),
}


def _is_script(name: str) -> bool:
    return name in _SCRIPTS or name.rpartition(".")[2] == "__main__"


def is_inert_standard_module(name: str) -> bool:
    package = name.partition(".")[0]
    return package in sys.stdlib_module_names and package not in importer.compiled and not _is_script(name)


def generator_states() -> list[object]:
    return [state(sys.modules[name]) for name, state in _GENERATOR_STATES.items() if name in sys.modules]


def provided(names: list[str]) -> None:
    """What fails here fails again, with a traceback, where the step imports it."""
    for name in names:
        parent = name.rpartition(".")[0]
        is_attribute = parent and not hasattr(sys.modules.get(parent), "__path__")
        if not is_attribute and not _is_script(name):
            with suppress(Exception):
                __import__(name)


def first_that_cannot_wait(packages: list[str]) -> tuple[str, BaseException | None] | None:
    """Imports `packages`, up to one that fails or does something that must happen in every run.

    The standard library reads the clock and seeds itself when it is imported. That is made good
    at the start of each run, so it is not held against the package that imports it.
    """
    import random

    excused = 0
    first_states = {"random": _GENERATOR_STATES["random"](random)}

    def observe(name: str, execute: Callable[[], None]) -> None:
        nonlocal excused
        unexcused = abi.call(abi.AMBIENT_USES) - excused
        try:
            execute()
            if name in _GENERATOR_STATES:
                first_states[name] = _GENERATOR_STATES[name](sys.modules[name])
            if name in warm_ups.HASH_SEEDERS:
                with suppress(Exception):
                    warm_ups.HASH_SEEDERS[name](sys.modules[name])
        finally:
            if name.partition(".")[0] in sys.stdlib_module_names or name in _EXCUSED:
                excused = abi.call(abi.AMBIENT_USES) - unexcused

    def is_spoilt() -> bool:
        has_drawn = any(_GENERATOR_STATES[name](sys.modules[name]) != state for name, state in first_states.items())
        return has_drawn or abi.call(abi.AMBIENT_USES) - excused != uses_before

    uses_before = abi.call(abi.AMBIENT_USES)
    importer.observer = observe
    try:
        for name in packages:
            try:
                __import__(name)
            except BaseException as error:
                return name, error
            if is_spoilt():
                return name, None
        for name, warm_up in warm_ups.BY_PACKAGE.items():
            if name in sys.modules:
                # Its version may lack what the warm-up uses. It is then only slower.
                with suppress(Exception):
                    observe(f"{name} warm-up", warm_up)
        if is_spoilt():
            return packages[-1], None
    finally:
        importer.observer = None
    return None


def _refresh_year() -> None:
    year = time.localtime().tm_year
    vars(sys.modules[_DATE_PARSER].DEFAULTPARSER.info).update(_year=year, _century=year // 100 * 100)


def _reseed_numpy() -> None:
    """Seeding from words skips the slow `SeedSequence` that `seed()` would make."""
    numpy = sys.modules["numpy"]
    numpy.random.seed(numpy.frombuffer(os.urandom(32), numpy.uint32))


def refreshers(seeded: Container[str] = ()) -> list[Callable[[], object]]:
    """What each run must call, because the modules in the image hold a seed or a start time.

    The generators of the modules `seeded` are left as they are.
    """
    found: list[Callable[[], object]] = []
    # Otherwise nothing holds one of its functions yet, and its patch seeds it on first use.
    if "random" in sys.modules and "seed" in vars(sys.modules["random"]) and "random" not in seeded:
        found.append(sys.modules["random"].seed)
    if "numpy.random" in sys.modules and "numpy.random" not in seeded:
        found.append(_reseed_numpy)
    if _SYMPY_GENERATORS in sys.modules:
        found.append(sys.modules[_SYMPY_GENERATORS].seed)
    if "logging" in sys.modules:
        found.append(lambda: vars(sys.modules["logging"]).update(_startTime=time.time_ns()))
    if _DATE_PARSER in sys.modules:
        found.append(_refresh_year)
    if _OPENAI_SIGNER in sys.modules:
        found.append(lambda: vars(sys.modules[_OPENAI_SIGNER]).update(_LEGACY_SIGNATURE_KEY=os.urandom(32)))
    if "tempfile" in sys.modules:
        vars(sys.modules["tempfile"]).update(_name_sequence=None)
    return found
