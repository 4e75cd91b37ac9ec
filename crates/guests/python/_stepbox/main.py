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
        self.code: CodeType = importer.compiled[name][1]
        self.module = module_from_spec(importer.Finder.find_spec(name))  # type: ignore[arg-type]
        self.refreshers = preload.refreshers()
        sys.modules[name] = self.module
        sys.argv[:] = [manifest["modules"][name]]

    def run(self) -> bytes:
        for refresh in self.refreshers:
            refresh()
        named = arguments.read(False)
        namespace = self.module.__dict__
        if self.function_name == FORMAT_1_SNIPPET:
            namespace.update({"args": named, **named, "__name__": "__main__"})
            sys.modules["__main__"] = self.module
        if (awaited := eval(self.code, namespace)) is not None:
            result.finish(awaited)
        return result.step_json(self.call(namespace.get(self.function_name), named))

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


class SnippetStep(Step):
    """Code that runs as `__main__`, unless all that it does is define the function to call."""

    def __init__(self, manifest: dict[str, Any], code: snippet.Snippet) -> None:
        super().__init__(manifest)
        self.snippet = code
        self.call_main: str = manifest["snippet"]["call_main"]
        self.unread_parameters: list[str] = manifest["snippet"]["unread_parameters"]
        snippet.prepare()
        if self.call_main != "always":
            snippet.become_main(self.module, sys.argv[0])
        if self.call_main == "unless_called":
            code.watch(self.function_name, lambda: setattr(self, "call_main", "never"))

    def run(self) -> bytes:
        for refresh in self.refreshers:
            refresh()
        try:
            return self.result_for(arguments.read(True))
        except SystemExit as exit:
            snippet.require_success(exit)
            return b"null"
        finally:
            snippet.end()

    def result_for(self, named: dict[str, Any]) -> bytes:
        namespace = self.module.__dict__
        if self.call_main != "always":
            # The parameters of a `main` must not hide the builtins that its module uses.
            hidden = () if self.call_main == "never" else vars(builtins)
            namespace.update({"args": named} | {name: value for name, value in named.items() if name not in hidden})
            named = dict(named)
        value = self.snippet.run(namespace, result.finish)
        main = namespace.get(self.function_name)
        if self.call_main == "always" or (self.call_main == "unless_called" and callable(main)):
            return result.snippet_json(self.call(main, named))
        if unread := [name for name in self.unread_parameters if name in named]:
            message = f"the code runs `main` itself, so nothing was given these arguments: {', '.join(unread)}"
            abi.call(abi.WARN, 0, 0, f"{message}; leave out that call, or pass them on in it".encode())
        return result.last_value_json(result.finish(value) if type(value) in result.UNFINISHED else value)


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


def _compile(manifest: dict[str, Any]) -> snippet.Snippet | None:
    """Compiles the step's modules, and gives its own in parts if it is a snippet."""
    code = None
    for name, path in manifest["modules"].items():
        is_entry, file = name == manifest["module"], f"{importer.STEP}/{path}"
        if is_entry and manifest["snippet"] is not None:
            code = snippet.Snippet(path, manifest["snippet"])
            importer.compiled[name] = (file, code.statements or NOTHING)
        else:
            may_await = is_entry and manifest["function"] == FORMAT_1_SNIPPET
            importer.add(name, file, path, snippet.ALLOW_TOP_LEVEL_AWAIT if may_await else 0)
    return code


def prepare(manifest: dict[str, Any]) -> None:
    global run
    code = _compile(manifest)
    entry = importer.compiled[manifest["module"]][1]
    is_async = any(part.co_flags & ASYNC_FLAGS for part in [entry, *_functions(entry, manifest["function"])])
    if is_async or (code and code.awaits):
        manifest["provided"].append("asyncio")
    preload.provided(manifest["provided"] + preload.implied(manifest["modules"], code and code.expression))
    if manifest["patterns"]:
        preload.patterns(manifest["patterns"])
    if manifest["is_session"]:
        from _stepbox.session import Session

        run = Session().run
    else:
        run = (Step(manifest) if code is None else SnippetStep(manifest, code)).run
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
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
        is_syntax = phase == PREPARE_PHASE and isinstance(error, SyntaxError)
        abi.call(abi.FAIL, 0, 0, errors.report(error, "syntax" if is_syntax else None))
