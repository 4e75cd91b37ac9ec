"""Fills the standard library's caches and makes its lazy imports ahead of the runs, by what a step's code mentions.

A wrong guess only costs time, which a step that runs once pays for. Nothing is left behind that a step could notice,
other than modules that are imported already. What fails or warns here does so again where the step does it.
"""

import codecs
import encodings.aliases
import inspect
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from itertools import islice, pairwise
from opcode import opmap
from types import CodeType
from typing import Any

from _stepbox import bytecode, preload, result

# Of each kind of literal.
_MOST_LITERALS = 8
_LONGEST_LITERAL = 200

_TIME_FORMAT = re.compile(r"%[YyHI]")
_TIME_ZONE = re.compile(r"UTC|[A-Z][a-z]+(/[A-Z][\w+-]+){1,2}")
_GROUP_REFERENCE = re.compile(r"\\[1-9g]")
_ENCODINGS = frozenset({*encodings.aliases.aliases.values(), "idna", "latin1", "unicode_escape", "utf_8_sig"})
_SAMPLE_TIME = datetime(2001, 2, 3, 4, 5, 6, 7, UTC)

# Functions and classes that import modules when they are first used.
_IMPORTED_BY = {
    "EmailMessage": ["email.policy"],
    "as_bytes": ["email.generator"],
    "as_string": ["email.generator"],
    "most_common": ["heapq"],
    "strptime": ["_strptime"],
    "to_thread": ["concurrent.futures.thread"],
}
# A first use of a name, given the module that has it.
_FIRST_USES: dict[tuple[str, str], Callable[[Any], object]] = {
    ("csv", "Sniffer"): lambda csv: csv.Sniffer().sniff("a,b\n1,2\n"),
    ("mimetypes", "guess_extension"): lambda mimetypes: mimetypes.init(),
    ("mimetypes", "guess_type"): lambda mimetypes: mimetypes.init(),
    ("string", "Template"): lambda string: string.Template("$a").substitute(a=1),
}

type WarmUp = Callable[[], object]

# `zoneinfo` itself holds on to only the latest few.
_zones: list[object] = []


def _texts(constants: Iterable[object]) -> Iterator[str]:
    for constant in constants:
        if type(constant) is tuple:
            yield from _texts(constant)
        elif type(constant) is str and len(constant) <= _LONGEST_LITERAL:
            yield constant


def _first(matches: Callable[[str], object], texts: Iterable[str]) -> Iterator[str]:
    return islice(filter(matches, texts), _MOST_LITERALS)


def _texts_not_only_for_strftime(code: CodeType) -> Iterator[str]:
    if "strftime" not in code.co_names:
        return _texts(code.co_consts)
    load_method = (opmap["LOAD_ATTR"], code.co_names.index("strftime") << 1 | 1)
    return _texts(
        code.co_consts[argument]
        for before, (opcode, argument) in pairwise(bytecode.instructions(code))
        if opcode == opmap["LOAD_CONST"] and before != load_method
    )


def _parse_time(format: str) -> None:
    datetime.strptime(_SAMPLE_TIME.strftime(format), format)


def _load_zone(key: str) -> None:
    _zones.append(sys.modules["zoneinfo"].ZoneInfo(key))


def _run_event_loop(asyncio: Any) -> None:
    loop = asyncio.new_event_loop()
    results: list[object] = [None, 1, "", [], {}]
    for value in results:
        # A task with a name takes no number from those of the step.
        loop.run_until_complete(loop.create_task(result.settled(asyncio.sleep(0, value)), name="warm-up"))
    loop.close()


def _is_encoding(text: str) -> bool:
    return text.lower().replace("-", "_") in _ENCODINGS


def _compile_pattern(text: str, flags: list[str], templates: list[str]) -> None:
    pattern = re.compile(text, sum({re.RegexFlag[name].value for name in flags} - {re.DEBUG.value}))
    for template in templates if pattern.groups else ():
        with suppress(Exception):
            pattern.sub(template, "")


def _warm_ups(codes: list[CodeType], patterns: list[tuple[str, list[str]]]) -> Iterator[WarmUp]:
    names = {name for code in codes for name in code.co_names}
    texts = dict.fromkeys(text for code in codes for text in _texts(code.co_consts))
    for name in filter(names.__contains__, _IMPORTED_BY):
        modules = filter(preload.is_inert_standard_module, _IMPORTED_BY[name])
        yield from (partial(import_module, module) for module in modules)
    for (module, name), use in _FIRST_USES.items():
        # `mimetypes` reads these files when it is first used.
        if name in names and module in sys.modules and "knownfiles" not in names:
            yield partial(use, sys.modules[module])
    if "asyncio" in sys.modules and any(code.co_flags & inspect.CO_COROUTINE for code in codes):
        yield partial(_run_event_loop, sys.modules["asyncio"])
    if "strptime" in names:
        formats = dict.fromkeys(text for code in codes for text in _texts_not_only_for_strftime(code))
        yield from (partial(_parse_time, format) for format in _first(_TIME_FORMAT.search, formats))
    # `reset_tzpath` changes where zones come from.
    if "ZoneInfo" in names and "zoneinfo" in sys.modules and "reset_tzpath" not in names:
        yield from (partial(_load_zone, key) for key in _first(_TIME_ZONE.fullmatch, texts))
    yield from (partial(codecs.lookup, name) for name in _first(_is_encoding, texts))
    templates = list(_first(_GROUP_REFERENCE.search, texts)) if names & {"sub", "subn"} else []
    yield from (partial(_compile_pattern, text, flags, templates) for text, flags in patterns)


def for_step(modules: list[CodeType], patterns: list[tuple[str, list[str]]]) -> None:
    """`patterns` are the regular expressions that the host has found, with the names of their flags."""
    codes = [code for module in modules for code in bytecode.with_nested_code(module)]
    if warm_ups := list(_warm_ups(codes, patterns)):
        with warnings.catch_warnings(action="error"):
            for warm_up in warm_ups:
                with suppress(Exception):
                    warm_up()


def for_all_steps() -> None:
    """For the modules of the base image, which costs no run anything."""
    from urllib.parse import parse_qs, quote, unquote, urlencode

    unquote(quote("é /")), urlencode(parse_qs("a=b%2Fc"), doseq=True)
    for encoding in ("ascii", "cp1252", "latin-1", "utf-8-sig", "utf-16"):
        codecs.lookup(encoding)
