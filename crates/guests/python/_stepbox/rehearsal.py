"""Runs a small step while the base image is made, so that CPython has specialised the code that every run goes through.

Otherwise each run would do that again, and fill the cache of type attributes again, which dirties its pages.
"""

import linecache
import sys
from collections.abc import Callable
from typing import Any

from _stepbox import abi, import_hook, importer, snippet
from _stepbox.step import Step

_NAME = "__rehearsal__"
_SOURCE = "def main(given, left_out=None):\n    return given if left_out is None else {}[given]"
_MANIFEST: dict[str, Any] = {
    "module": _NAME,
    "modules": {_NAME: "rehearsal.py"},
    "function": "main",
    "signature": {
        "parameters": [
            {"name": "given", "has_default": False, "positional_only": False},
            {"name": "left_out", "has_default": True, "positional_only": False},
        ],
        "takes_more": False,
        "opaque": False,
    },
}
# One of each type that a result usually has.
_VALUES = (b"1", b"1.5", b'"a"', b"[1]", b'{"a": 1}')
_FAILING = b'{"given": 1, "left_out": 1}'
_ARGUMENTS = [b"{}", *(b'{"given": %b}' % value for value in _VALUES), _FAILING]
_ROUNDS = 4


def rehearse(run: Callable[[Step], None]) -> None:
    ask, argv = abi.ask, sys.argv.copy()
    importer.compiled[_NAME] = (f"{importer.STEP}/rehearsal.py", compile(_SOURCE, "rehearsal.py", "exec"))
    snippet.remember_source("rehearsal.py", _SOURCE)
    step = Step(_MANIFEST)
    step.declare(_MANIFEST)
    for text in _ARGUMENTS * _ROUNDS:
        # A built-in function of the same kind, for which the call is specialised in the same way.
        abi.ask = {abi.ARGUMENTS: text}.get
        run(step)
    abi.ask, sys.argv[:], import_hook.step_module = ask, argv, ""
    del importer.compiled[_NAME], sys.modules[_NAME], linecache.cache["rehearsal.py"]
