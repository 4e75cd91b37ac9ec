"""The phases of a step: prepare once, then run."""

import gc
import inspect
import json
import sys
from collections.abc import Callable
from importlib.util import module_from_spec
from types import CodeType
from typing import Any

from _stepbox import abi, arguments, environment, errors, importer, preload, result

PREPARE_PHASE = 1
RUN_PHASE = 2
# The function that the host adds to code that has no `main`.
SNIPPET = "__snippet__"
ALLOW_TOP_LEVEL_AWAIT = 0x2000
ASYNC_FLAGS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
# Above CPython's usual 1,000, so that recursion 1,000 deep works below the runtime's frames.
RECURSION_LIMIT = 5000
# Most steps end before a collection could pay off.
GC_THRESHOLD = 50_000
# Most steps import some of these, and a one-off run then finds them ready.
COMMON_MODULES = [
    "collections",
    "csv",
    "dataclasses",
    "decimal",
    "hashlib",
    "itertools",
    "pathlib",
    "re",
    "time",
    "urllib.parse",
    "warnings",
]


class Step:
    """Everything about a run that can be made ahead of it."""

    def __init__(self, manifest: dict[str, Any]) -> None:
        name = manifest["module"]
        signature = manifest["signature"]
        fields = ("name", "has_default", "positional_only", "conversion")
        self.function_name: str = manifest["function"]
        self.parameters: list[Any] = [tuple(map(parameter.get, fields)) for parameter in signature["parameters"]]
        self.takes_more: bool = signature["takes_more"]
        self.opaque: bool = signature["opaque"]
        self.code: CodeType = importer.compiled[name][1]
        self.module = module_from_spec(importer.Finder.find_spec(name))  # type: ignore[arg-type]
        self.refreshers = preload.refreshers()
        sys.modules[name] = self.module
        sys.argv[:] = [manifest["modules"][name]]

    def run(self) -> bytes:
        for refresh in self.refreshers:
            refresh()
        named = arguments.read()
        namespace = self.module.__dict__
        if self.function_name == SNIPPET:
            namespace.update({"args": named, **named, "__name__": "__main__"})
            sys.modules["__main__"] = self.module
        if (awaited := eval(self.code, namespace)) is not None:
            result.finish(awaited)
        function: Callable[..., object] | None = namespace.get(self.function_name)
        if not callable(function):
            raise errors.StepError("bad_args", "NoEntrypoint", f"`{self.function_name}` is not a function")
        if self.opaque:
            self.parameters, self.takes_more = arguments.parameters_of(function)
        positional, keywords = arguments.bind(function, self.parameters, self.takes_more, named)
        # Freeing them would be wasted on a sandbox that is about to be dropped.
        self.kept = positional, keywords
        value = function(*positional, **keywords)
        if type(value) in result.UNFINISHED:
            value = result.finish(value)
        return result.to_json(value)


step: Step


def boot() -> None:
    environment.install()
    preload.provided(COMMON_MODULES)
    sys.setrecursionlimit(RECURSION_LIMIT)
    gc.set_threshold(GC_THRESHOLD)
    # The step's folders do not exist yet, which the path finder must not remember.
    sys.path_importer_cache.clear()
    gc.collect()
    gc.freeze()


def preload_packages(packages: list[str]) -> dict[str, object]:
    # The standard library's own settings are not worth giving up the image for.
    looked_for: set[str] = set()
    environment.unset_variables = looked_for
    if rejection := preload.first_that_cannot_wait(packages):
        name, error = rejection
        return {"rejected": name, "failure": error and json.loads(errors.report(error))}
    environment.unset_variables = set()
    environment.forget()
    sys.path_importer_cache.pop(importer.STEP, None)
    gc.collect()
    gc.freeze()
    return {"unset_variables": sorted(looked_for)}


def prepare(manifest: dict[str, Any]) -> None:
    global step
    for name, path in manifest["modules"].items():
        is_snippet = name == manifest["module"] and manifest["function"] == SNIPPET
        importer.add(name, f"{importer.STEP}/{path}", path, ALLOW_TOP_LEVEL_AWAIT if is_snippet else 0)
    entry = importer.compiled[manifest["module"]][1]
    if any(code.co_flags & ASYNC_FLAGS for code in [entry, *_functions(entry, manifest["function"])]):
        manifest["provided"].append("asyncio")
    preload.provided(manifest["provided"] + preload.implied(manifest["modules"]))
    if manifest["patterns"]:
        preload.patterns(manifest["patterns"])
    step = Step(manifest)
    environment.unset_variables = None
    environment.forget()
    # A collection then skips the image's objects, and leaves their pages untouched.
    gc.freeze()


def _functions(module: CodeType, name: str) -> list[CodeType]:
    return [constant for constant in module.co_consts if isinstance(constant, CodeType) and constant.co_name == name]


def enter(phase: int) -> None:
    try:
        if phase == RUN_PHASE:
            abi.call(abi.SUCCEED, 0, 0, step.run())
        elif phase == PREPARE_PHASE:
            prepare(json.loads(abi.ask(abi.INPUT)))
            abi.call(abi.SUCCEED, 0, 0, b"null")
        else:
            abi.call(abi.SUCCEED, 0, 0, json.dumps(preload_packages(json.loads(abi.ask(abi.INPUT)))).encode())
    except BaseException as error:
        sys.setrecursionlimit(RECURSION_LIMIT)
        is_syntax = phase == PREPARE_PHASE and isinstance(error, SyntaxError)
        abi.call(abi.FAIL, 0, 0, errors.report(error, "syntax" if is_syntax else None))
