"""The entry to the package."""

from __future__ import annotations

import functools
import os
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import StepboxError, StepSyntaxError
from ._json import dump_arguments
from ._model_tool import RUN_CODE_SCHEMA, ModelTool, describe_run_code, read_run_code
from ._options import Options, listed, normalised
from ._record import Record, failed_record
from ._runner import Runner, typed
from ._stored_run import StoredRun
from ._target import Target

if TYPE_CHECKING:
    from typing_extensions import Unpack

# As many as the engine keeps ready.
_KEPT_SOURCES = 64


def _from_source(options: _native.Options, code: str | bytes, language: str, entrypoint: str | None) -> _native.Target:
    if not isinstance(code, str | bytes):
        raise TypeError(f"`code` is text or bytes, not {type(code).__name__}")
    # Code in a string is often indented with the program around it.
    if language == "python" and isinstance(code, str) and code.lstrip("\r\n").startswith((" ", "\t")):
        code = textwrap.dedent(code)
    try:
        source = code.encode() if isinstance(code, str) else code
        return _native.Target.from_source(language, source, entrypoint, options)
    except _native.Failure as failure:
        raise typed(failure) from None
    except UnicodeEncodeError as error:
        raise StepSyntaxError(f"the code is not valid Unicode: {error.reason}") from None


class Sandbox:
    """Runs code under one set of limits, grants and tools. Every run gets a fresh WebAssembly instance.

    It grants nothing by default, can be shared by threads and tasks, and needs no closing.

    Args:
        workspace: The root folder of the scripts and flows that `load` reads and that code can import.
        environment: An environment of that workspace's `stepbox.toml`, whose grants then apply.
        packages: Folders of Python packages, or `node_modules` folders.
        options: See `Options`.
    """

    def __init__(
        self,
        *,
        workspace: str | os.PathLike[str] | None = None,
        environment: str | None = None,
        packages: Sequence[str | os.PathLike[str]] = (),
        **options: Unpack[Options],
    ) -> None:
        places = {
            "workspace": None if workspace is None else os.path.abspath(workspace),
            "environment": environment,
            "packages": [os.path.abspath(folder) for folder in listed("packages", packages)],
        }
        try:
            self._runner = Runner(normalised(options) | places)
        except _native.Failure as failure:
            raise typed(failure) from None
        self._source = functools.lru_cache(_KEPT_SOURCES)(functools.partial(_from_source, self._runner.native))

    def run(
        self,
        code: str | bytes,
        args: Mapping[str, Any] | None = None,
        *,
        language: str = "python",
        entrypoint: str | None = None,
        **options: Unpack[Options],
    ) -> Record:
        """Runs `code`, which defines `main` or is a snippet whose last expression is the result.

        A failure of the code is in the record, and `Record.unwrap` raises it. `language` is `python`, `javascript`,
        `typescript` or `component`. `options` replace the sandbox's own for this run.
        """
        runner, payload = self._runner.changed(options), dump_arguments(args)
        try:
            target = self._source(code, language, entrypoint)
        except StepboxError as error:
            return failed_record(error)
        return Record(runner.call("run", target, payload))

    async def run_async(
        self,
        code: str | bytes,
        args: Mapping[str, Any] | None = None,
        *,
        language: str = "python",
        entrypoint: str | None = None,
        **options: Unpack[Options],
    ) -> Record:
        """As `run`, without blocking the loop. Cancelling the task cancels the run."""
        runner, payload = self._runner.changed(options), dump_arguments(args)
        try:
            target = self._source(code, language, entrypoint)
        except StepboxError as error:
            return failed_record(error)
        return Record(await runner.call_async("run", target, payload))

    def prepare(self, code: str | bytes, *, language: str = "python", entrypoint: str | None = None) -> Target:
        """Compiles `code` and imports its libraries once, for many runs. Raises if that fails."""
        return Target(self._runner, _from_source(self._runner.native, code, language, entrypoint), None)

    def load(self, path: str, *, trusted: bool = True) -> Target:
        """The workspace's script or flow at `path`, such as `f/crm/quote`.

        With `trusted=False` it is an outsider's, and reads no variable unless `allow_var` names it.
        """
        try:
            return Target(self._runner, _native.Target.from_workspace(path, trusted, self._runner.native), path)
        except _native.Failure as failure:
            raise typed(failure) from None

    def stored_run(self, run_id: str) -> StoredRun:
        """The run with this `Record.run_id`. It carries on with this sandbox's tools and callbacks."""
        return StoredRun(self._runner.changed({"store": True}), run_id)

    def as_tool(self, name: str = "run_code", description: str | None = None) -> ModelTool:
        """A tool with which a model runs its own code here. The usual description lists the host tools."""

        def plan(arguments: str) -> tuple[_native.Target, str]:
            code, language, args = read_run_code(arguments)
            return self._source(code, language, None), args

        if description is None:
            description = describe_run_code(self._runner.options.get("tools", {}))
        return ModelTool(self._runner, name, description, RUN_CODE_SCHEMA, plan)
