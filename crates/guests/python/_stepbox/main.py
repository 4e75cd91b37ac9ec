"""The phases of a step: prepare and declare once, then run."""

import gc
import inspect
import json
import sys
from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import Any

from _stepbox import (
    abi,
    bytecode,
    cleanup,
    environment,
    errors,
    import_hook,
    importer,
    preload,
    rehearsal,
    snippet,
    standard_warm_ups,
)
from _stepbox.step import FORMAT_1_SNIPPET, SnippetStep, Step

PREPARE_PHASE = 1
RUN_PHASE = 2
LOCATE_PHASE = 4
DECLARE_PHASE = 5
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
    "select",
    "socket",
    "ssl",
    "time",
    "urllib",
    "urllib.parse",
    "warnings",
]


run: Callable[[], bytes]
declare: Callable[[], None]
# Bound once, since looking its parts up would take 3% of the fuel of a short run.
succeed = partial(abi.call, abi.SUCCEED, 0, 0)


def _seal_image() -> None:
    """Neither a collection nor a count of references then writes to the pages of the libraries' objects."""
    gc.collect()
    abi.make_immortal(gc.get_objects())
    gc.freeze()


def boot() -> None:
    environment.install()
    import_hook.install()
    preload.provided(COMMON_MODULES)
    standard_warm_ups.for_all_steps()
    # It is built in, so our loader does not see it.
    importer.apply_patch("select")
    sys.setrecursionlimit(RECURSION_LIMIT)
    gc.set_threshold(GC_THRESHOLD)
    # The step's folders do not exist yet, which the path finder must not remember.
    sys.path_importer_cache.clear()
    _seal_image()
    # Only now, since an instruction that has loaded a mortal constant goes on counting references to it.
    rehearsal.rehearse(_run_once)
    _seal_image()


def _run_once(step: Step) -> None:
    global run
    run = step.run
    enter(RUN_PHASE)


def preload_packages(packages: list[str]) -> dict[str, object]:
    # The standard library's own settings are not worth giving up the image for.
    looked_for: set[str] = set()
    environment.unset_variables = looked_for
    rejection = preload.first_that_cannot_wait(import_hook.to_preload(packages))
    deferred = {name: json.loads(errors.report(import_hook.causes.pop(name))) for name in list(import_hook.causes)}
    if rejection:
        name, error = rejection
        failure = error and json.loads(errors.report(error))
        return {"rejected": import_hook.as_given(name), "failure": failure, "deferred": deferred}
    environment.always_unset = looked_for
    environment.start_guessing()
    sys.path_importer_cache.pop(importer.STEP, None)
    _seal_image()
    return {"unset_variables": sorted(looked_for), "deferred": deferred}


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


def prepare(manifest: dict[str, Any]) -> bool:
    """Whether the step may have declarations, which the host can then have run."""
    global run, declare
    code = _compile(manifest)
    entry = importer.compiled[manifest["module"]][1]
    is_async = any(part.co_flags & ASYNC_FLAGS for part in [entry, *_functions(entry, manifest["function"])])
    if is_async or (code and code.awaits):
        manifest["provided"].append("asyncio")
    preload.provided(manifest["provided"])
    modules = [importer.compiled[name][1] for name in manifest["modules"]]
    standard_warm_ups.for_step(modules + ([code.expression] if code and code.expression else []), manifest["patterns"])
    if manifest["is_session"]:
        from _stepbox.session import Session

        run = Session().run
    else:
        step = Step(manifest) if code is None else SnippetStep(manifest, code)
        run, declare = step.run, partial(step.declare, manifest)
    environment.stop_guessing()
    # A collection then skips the image's objects, and leaves their pages untouched. The step's own come after.
    gc.freeze()
    return code is None and not manifest["is_session"] and manifest["function"] != FORMAT_1_SNIPPET


def _functions(module: CodeType, name: str) -> list[CodeType]:
    return [code for code in bytecode.inner_code(module) if code.co_name == name]


def enter(phase: int, cleanups: list[Callable[[], None]] = cleanup.pending) -> None:
    """`cleanups` is a parameter since every run checks it, and a local costs the least."""
    try:
        if phase == RUN_PHASE:
            try:
                outcome = run()
            finally:
                while cleanups:
                    cleanups.pop()()
            succeed(outcome)
        elif phase == LOCATE_PHASE:
            sys.setrecursionlimit(2 * RECURSION_LIMIT)
            succeed(errors.current_stack())
        elif phase == PREPARE_PHASE:
            may_declare = prepare(json.loads(abi.ask(abi.INPUT)))
            succeed(b'{"may_declare": true}' if may_declare else b"null")
        elif phase == DECLARE_PHASE:
            declare()
            environment.stop_guessing()
            succeed(b"null")
        else:
            succeed(json.dumps(preload_packages(json.loads(abi.ask(abi.INPUT)))).encode())
    except BaseException as error:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
        is_syntax = phase == PREPARE_PHASE and isinstance(error, SyntaxError)
        abi.call(abi.FAIL, 0, 0, errors.report(error, "syntax" if is_syntax else None))
