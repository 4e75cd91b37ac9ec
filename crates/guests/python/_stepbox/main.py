"""The phases of a step: prepare once, then run."""

import builtins
import gc
import inspect
import json
import sys
from collections.abc import Callable
from importlib.util import module_from_spec
from types import CodeType
from typing import Any

from _stepbox import abi, arguments, environment, errors, importer, preload, result, snippet

PREPARE_PHASE = 1
RUN_PHASE = 2
LOCATE_PHASE = 4
# The function of a snippet that was stored in format 1.
FORMAT_1_SNIPPET = "__snippet__"
NOTHING = compile("", "", "exec")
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
        self.is_snippet: bool = manifest["is_snippet"]
        self.code: CodeType = importer.compiled[name][1]
        self.module = module_from_spec(importer.Finder.find_spec(name))  # type: ignore[arg-type]
        self.refreshers = preload.refreshers()
        sys.modules[name] = self.module
        sys.argv[:] = [manifest["modules"][name]]

    def run(self) -> bytes:
        for refresh in self.refreshers:
            refresh()
        named = arguments.read(self.is_snippet)
        if not self.is_snippet:
            return result.step_json(self.value_for(named))
        try:
            return result.snippet_json(self.value_for(named))
        except SystemExit as exit:
            snippet.require_success(exit)
            return b"null"
        finally:
            snippet.end()

    def value_for(self, named: dict[str, Any]) -> object:
        namespace = self.module.__dict__
        if self.function_name == FORMAT_1_SNIPPET:
            namespace.update({"args": named, **named, "__name__": "__main__"})
            sys.modules["__main__"] = self.module
        if (awaited := eval(self.code, namespace)) is not None:
            result.finish(awaited)
        return self.call(namespace.get(self.function_name), named)

    def call(self, function: Callable[..., object] | None, named: dict[str, Any]) -> object:
        if not callable(function):
            raise errors.StepError("bad_args", "NoEntrypoint", f"`{self.function_name}` is not a function")
        if self.opaque:
            self.parameters, self.takes_more = arguments.parameters_of(function)
        positional, keywords = arguments.bind(function, self.parameters, self.takes_more, named)
        # Freeing them would be wasted on a sandbox that is about to be dropped.
        self.kept = positional, keywords
        value = function(*positional, **keywords)
        return result.finish(value) if type(value) in result.UNFINISHED else value


class Script(Step):
    """A snippet that runs as `__main__`. If it has a `main` and does not call that itself, it is called afterwards."""

    def __init__(self, manifest: dict[str, Any], code: snippet.Snippet) -> None:
        super().__init__(manifest)
        self.snippet = code
        self.calls_main: bool = manifest["snippet"]["call_main"] == "unless_called"
        snippet.become_main(self.module, sys.argv[0])
        if self.calls_main:
            code.watch(self.function_name, lambda: setattr(self, "calls_main", False))

    def value_for(self, named: dict[str, Any]) -> object:
        namespace = self.module.__dict__
        # The parameters of a `main` must not hide the builtins that its module uses.
        hidden = vars(builtins) if self.calls_main else ()
        namespace.update({"args": named} | {name: value for name, value in named.items() if name not in hidden})
        value = self.snippet.run(namespace, result.finish)
        if self.calls_main and callable(main := namespace.get(self.function_name)):
            return self.call(main, dict(named))
        return result.finish(value) if type(value) in result.UNFINISHED else value


run: Callable[[], bytes]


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
    global run
    entry_name, fields = manifest["module"], manifest["snippet"]
    is_script = fields is not None and fields["call_main"] != "always"
    may_await = manifest["is_snippet"] or manifest["function"] == FORMAT_1_SNIPPET
    for name, path in manifest["modules"].items():
        if name != entry_name or not is_script:
            flags = snippet.ALLOW_TOP_LEVEL_AWAIT if name == entry_name and may_await else 0
            importer.add(name, f"{importer.STEP}/{path}", path, flags)
    script = snippet.Snippet(manifest["modules"][entry_name], fields) if is_script else None
    if script is not None:
        path = f"{importer.STEP}/{manifest['modules'][entry_name]}"
        importer.compiled[entry_name] = (path, script.statements or script.expression or NOTHING)
    entry = importer.compiled[entry_name][1]
    is_async = any(code.co_flags & ASYNC_FLAGS for code in [entry, *_functions(entry, manifest["function"])])
    if is_async or (script is not None and script.awaits):
        manifest["provided"].append("asyncio")
    preload.provided(manifest["provided"] + preload.implied(manifest["modules"], script and script.expression))
    if manifest["patterns"]:
        preload.patterns(manifest["patterns"])
    if manifest["is_snippet"]:
        snippet.prepare()
    if manifest["is_session"]:
        from _stepbox.session import Session

        run = Session().run
    else:
        run = (Step(manifest) if script is None else Script(manifest, script)).run
    environment.unset_variables = None
    environment.forget()
    # A collection then skips the image's objects, and leaves their pages untouched.
    gc.freeze()


def _functions(module: CodeType, name: str) -> list[CodeType]:
    return [constant for constant in module.co_consts if isinstance(constant, CodeType) and constant.co_name == name]


def enter(phase: int) -> None:
    try:
        if phase == RUN_PHASE:
            abi.call(abi.SUCCEED, 0, 0, run())
        elif phase == LOCATE_PHASE:
            sys.setrecursionlimit(2 * RECURSION_LIMIT)
            abi.call(abi.SUCCEED, 0, 0, errors.current_stack())
        elif phase == PREPARE_PHASE:
            prepare(json.loads(abi.ask(abi.INPUT)))
            abi.call(abi.SUCCEED, 0, 0, b"null")
        else:
            abi.call(abi.SUCCEED, 0, 0, json.dumps(preload_packages(json.loads(abi.ask(abi.INPUT)))).encode())
    except BaseException as error:
        sys.setrecursionlimit(RECURSION_LIMIT)
        is_syntax = phase == PREPARE_PHASE and isinstance(error, SyntaxError)
        abi.call(abi.FAIL, 0, 0, errors.report(error, "syntax" if is_syntax else None))
