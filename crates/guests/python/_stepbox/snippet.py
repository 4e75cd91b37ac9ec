"""Runs code as `python3` would, with the value of its last expression as the result."""

import ast
import atexit
import gc
import inspect
import io
import linecache
import sys
import warnings
from collections.abc import Callable, Coroutine
from contextlib import suppress
from types import CodeType, CoroutineType
from typing import Any

from _stepbox import abi, bytecode
from _stepbox.errors import StepError

FOLDER = "/tmp"
ALLOW_TOP_LEVEL_AWAIT = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
# One that CPython leaves to applications.
MONITOR = 4

type Namespace = dict[str, Any]


class Returned(BaseException):
    """What a `return` at the top level raises."""


class _RaiseOnReturn(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.AST) -> ast.AST:
        return node

    visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef

    def visit_Try(self, node: ast.Try) -> ast.AST:
        """A bare `except` must not catch a `return`."""
        self.generic_visit(node)
        passing_on = ast.ExceptHandler(ast.Name("__returned__", ast.Load()), None, [ast.Raise()])
        node.handlers.insert(0, ast.copy_location(passing_on, node))
        return ast.fix_missing_locations(node)

    def visit_Return(self, node: ast.Return) -> ast.AST:
        returned = ast.Call(ast.Name("__returned__", ast.Load()), [node.value or ast.Constant(None)], [])
        return ast.fix_missing_locations(ast.copy_location(ast.Raise(returned), node))


def _compiled(source: str, path: str, mode: str) -> CodeType:
    try:
        code: CodeType = compile(source, path, mode, ALLOW_TOP_LEVEL_AWAIT, True)
    except SyntaxError as error:
        if error.msg != "'return' outside function":
            raise
        tree: ast.Module = _RaiseOnReturn().visit(ast.parse(source, path))
        code = compile(tree, path, mode, ALLOW_TOP_LEVEL_AWAIT, True)
    return code


def remember_source(path: str, source: str) -> None:
    linecache.cache[path] = (lambda: source,)


class Snippet:
    def __init__(self, path: str, fields: dict[str, Any]) -> None:
        """`fields` are those of `Snippet` in `source/src/python/snippet.rs`."""
        statements, expression = fields["statements"], fields["expression"]
        remember_source(path, fields["source"])
        self.statements = _compiled(statements, path, "exec") if statements else None
        self.expression = _compiled(expression, path, "eval") if expression else None
        self.awaits = _awaits(self.statements) or _awaits(self.expression)

    def run(self, namespace: Namespace, run_async: Callable[[Coroutine[Any, Any, object]], object]) -> object:
        try:
            if self.awaits:
                return run_async(self._run_awaiting(namespace))
            if self.statements:
                exec(self.statements, namespace)
            value = self.expression and eval(self.expression, namespace)
        except Returned as returned:
            value = returned.args[0]
        return run_async(value) if type(value) is CoroutineType else value

    async def _run_awaiting(self, namespace: Namespace) -> object:
        value = None
        try:
            for code in filter(None, (self.statements, self.expression)):
                value = await eval(code, namespace) if _awaits(code) else eval(code, namespace)
        except Returned as returned:
            value = returned.args[0]
        return await value if type(value) is CoroutineType else value

    def watch(self, name: str, on_call: Callable[[], object]) -> None:
        """Has `on_call` called when a function of this name is first entered."""

        def started(code: CodeType, offset: int) -> object:
            on_call()
            return sys.monitoring.DISABLE

        sys.monitoring.use_tool_id(MONITOR, "stepbox")
        sys.monitoring.register_callback(MONITOR, sys.monitoring.events.PY_START, started)
        for code in bytecode.inner_code(self.statements) if self.statements else ():
            if code.co_qualname == name:
                sys.monitoring.set_local_events(MONITOR, code, sys.monitoring.events.PY_START)


def _awaits(code: CodeType | None) -> bool:
    return code is not None and bool(code.co_flags & inspect.CO_COROUTINE)


def prepare() -> None:
    """Sets up what all snippets share."""
    vars(sys.modules["builtins"])["__returned__"] = Returned
    sys.path.append(FOLDER)
    warn_as_usual = vars(warnings)["_warn_unawaited_coroutine"]

    def warn_unawaited(coroutine: CoroutineType[Any, Any, Any]) -> None:
        if coroutine.__qualname__.startswith("tools."):
            message = f"{coroutine.__qualname__} did not run, since its call was not awaited; put `await` before it"
            abi.call(abi.WARN, 0, 0, message.encode(errors="replace"))
        else:
            warn_as_usual(coroutine)

    vars(warnings)["_warn_unawaited_coroutine"] = warn_unawaited


def become_main(module: Any, path: str) -> None:
    vars(module).update(__name__="__main__", __file__=f"{FOLDER}/{path}", __spec__=None, __package__=None)
    sys.modules["__main__"] = module


def require_success(exit: SystemExit) -> None:
    if exit.code is None or exit.code == 0:
        return
    said = f"with code {exit.code:d}" if isinstance(exit.code, int) else f"with the message: {exit.code}"
    raise StepError("exception", "SystemExit", f"the code exited {said}").with_traceback(exit.__traceback__) from None


def flush_files() -> None:
    """Python would on exit. Only a search of all objects finds them, so that is left out unless there is one."""
    if abi.call(abi.OPEN_FOR_WRITING):
        for found in gc.get_objects():
            if issubclass(type(found), io.TextIOWrapper | io.BufferedWriter | io.BufferedRandom):
                with suppress(ValueError):
                    found.flush()


def end() -> None:
    if atexit._ncallbacks():
        atexit._run_exitfuncs()
    flush_files()
