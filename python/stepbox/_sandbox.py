"""The entry to the package."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._background import background
from ._errors import StepboxError
from ._executor import Executor
from ._files import InputFiles, request_files
from ._json import dump_call, dumps
from ._model_tool import CodeTool
from ._options import Options, listed, normalised
from ._protocol import Request, encoded_source, request, typed
from ._record import Record, failed_record
from ._runner import Runner
from ._servers import ServerConfig, with_servers
from ._session import Session
from ._stored_run import StoredRun
from ._target import Target

if TYPE_CHECKING:
    from typing_extensions import Unpack

# As many as the engine keeps ready.
_KEPT_SOURCES = 64
# A component reads its arguments as JSON by itself, so it gets bytes as plain base64 text.
_COMPONENT = ("component", "wasm")


def _from_source(options: _native.Options, code: str | bytes, language: str, entrypoint: str | None) -> _native.Handle:
    if not isinstance(code, str | bytes):
        raise TypeError(f"`code` is text or bytes, not {type(code).__name__}")
    try:
        return options.load_code(language, encoded_source(code) if isinstance(code, str) else code, entrypoint)
    except _native.Failure as failure:
        raise typed(failure) from None


def _restore_request(data: object) -> Request:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"`restore` takes the bytes that `Session.save` gave, not {type(data).__name__}")
    return request("restore", data=bytes(data))


class Sandbox:
    """Runs code under one set of limits, grants and tools. Every run gets a fresh WebAssembly instance.

    It grants nothing by default, and can be shared by threads and tasks. It needs closing only with `tools_from`.

    Args:
        workspace: The root folder of the scripts and flows that `load` reads and that code can import.
        environment: An environment of that workspace's `stepbox.toml`, whose grants then apply.
        packages: Folders of Python packages, or `node_modules` folders.
        executor: The slots, cache and room for sessions to use. By default, those that the whole process shares.
        tools_from: MCP servers whose tools code can call, as `{"mcpServers": {...}}` or the path of such a file.
        options: See `Options`.
    """

    def __init__(
        self,
        *,
        workspace: str | os.PathLike[str] | None = None,
        environment: str | None = None,
        packages: Sequence[str | os.PathLike[str]] = (),
        executor: Executor | None = None,
        tools_from: ServerConfig | None = None,
        **options: Unpack[Options],
    ) -> None:
        places = {
            "workspace": None if workspace is None else os.path.abspath(workspace),
            "environment": environment,
            "packages": [os.path.abspath(folder) for folder in listed("packages", packages)],
        }
        if not (executor is None or isinstance(executor, Executor)):
            raise TypeError(f"`executor` takes a stepbox.Executor, not {type(executor).__name__}")
        try:
            engine = background().engine() if executor is None else executor._engine
        except _native.Failure as failure:
            raise typed(failure) from None
        self._runner = Runner(normalised(options) | places, engine)
        if tools_from is not None:
            self._runner = with_servers(self._runner, tools_from)
        self._source = functools.lru_cache(_KEPT_SOURCES)(functools.partial(_from_source, self._runner.native))

    def run(
        self,
        code: str | bytes,
        args: Mapping[str, Any] | None = None,
        *,
        language: str = "python",
        entrypoint: str | None = None,
        files: InputFiles | None = None,
        **options: Unpack[Options],
    ) -> Record:
        """Runs `code`, which defines `main` or is a snippet whose last expression is the result.

        A failure of the code is in the record, and `Record.unwrap` raises it. `language` is `python`, `javascript`,
        `typescript`, `bash`, `postgresql` or `component`. `files` are placed in the working folder, each from text,
        bytes or a path. `options` replace the sandbox's own for this run.
        """
        runner = self._runner.changed(options)
        payload, holds_bytes = dump_call(args, language not in _COMPONENT)
        try:
            target = self._source(code, language, entrypoint)
        except StepboxError as error:
            return failed_record(error)
        output = runner.call(request("run", target, payload, files=request_files(files)))
        return runner.record(output, holds_bytes)

    async def run_async(
        self,
        code: str | bytes,
        args: Mapping[str, Any] | None = None,
        *,
        language: str = "python",
        entrypoint: str | None = None,
        files: InputFiles | None = None,
        **options: Unpack[Options],
    ) -> Record:
        """As `run`, without blocking the loop. Cancelling the task cancels the run."""
        runner = self._runner.changed(options)
        payload, holds_bytes = dump_call(args, language not in _COMPONENT)
        try:
            target = self._source(code, language, entrypoint)
        except StepboxError as error:
            return failed_record(error)
        output = await runner.call_async(request("run", target, payload, files=request_files(files)))
        return runner.record(output, holds_bytes)

    def session(self, language: str = "python", **options: Unpack[Options]) -> Session:
        """A new session in `python`, `javascript` or `typescript`. `options` replace the sandbox's own in its turns."""
        runner = self._session_runner.changed(options)
        return Session(runner, runner.call_now(request("open_session", None, dumps({"language": language}))))

    def restore(self, data: bytes | bytearray | memoryview, **options: Unpack[Options]) -> Session:
        """The session that `Session.save` wrote. Its limits, grants and tools are this sandbox's, and `options`."""
        runner = self._session_runner.changed(options)
        return Session(runner, runner.call(_restore_request(data)))

    async def restore_async(self, data: bytes | bytearray | memoryview, **options: Unpack[Options]) -> Session:
        """As `restore`, without blocking the loop."""
        runner = self._session_runner.changed(options)
        return Session(runner, await runner.call_async(_restore_request(data)))

    @functools.cached_property
    def _session_runner(self) -> Runner:
        is_set = self._runner.options.get("decode_bytes") is not None
        return self._runner if is_set else self._runner.changed({"decode_bytes": True})

    def prepare(self, code: str | bytes, *, language: str = "python", entrypoint: str | None = None) -> Target:
        """Compiles `code` and imports its libraries once, for many runs. Raises if that fails."""
        handle = _from_source(self._runner.native, code, language, entrypoint)
        return Target(self._runner, handle, None, tags_bytes=language not in _COMPONENT)

    def load(self, path: str, *, trusted: bool = True) -> Target:
        """The workspace's script or flow at `path`, such as `f/crm/quote`.

        With `trusted=False` it is an outsider's, and reads no variable unless `allow_var` names it.
        """
        try:
            return Target(self._runner, self._runner.native.load_path(path, trusted), path, tags_bytes=False)
        except _native.Failure as failure:
            raise typed(failure) from None

    def stored_run(self, run_id: str) -> StoredRun:
        """The run with this `Record.run_id`. It carries on with this sandbox's tools and callbacks."""
        return StoredRun(self._runner.changed({"store": True}), run_id)

    def as_tool(self, name: str = "run_code", description: str | None = None) -> CodeTool:
        """A tool with which a model runs its own code here. The usual description tells what the code can use."""
        return CodeTool(self._runner, name, description)

    def close(self) -> None:
        """Disconnects from the servers of `tools_from`, and ends those that it started. Their tools then fail."""
        if self._runner.servers is not None:
            self._runner.call(request("close_servers", self._runner.servers))

    async def close_async(self) -> None:
        """As `close`, without blocking the loop."""
        if self._runner.servers is not None:
            await self._runner.call_async(request("close_servers", self._runner.servers))

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Sandbox:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close_async()
