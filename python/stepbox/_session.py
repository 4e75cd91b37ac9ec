"""An interpreter that keeps its state from turn to turn."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import StepSyntaxError
from ._files import InputFiles, request_files
from ._json import dump_call
from ._options import Options
from ._protocol import Output, Request, blob_of, encoded_source, handle_of, request, value_of
from ._record import Record, failed_record
from ._runner import Runner

if TYPE_CHECKING:
    from typing_extensions import Unpack

_POLL_SECONDS = 0.001


class Session:
    """Keeps variables, functions, imports and files from turn to turn. `Sandbox.session` and `restore` make one.

    Threads and tasks can share it, and their turns queue. It ends with `close`, with the last reference to it, or
    when it has been idle for too long.
    """

    def __init__(self, runner: Runner, opened: Output) -> None:
        self._runner = runner
        self._handle = handle_of(opened)
        self._stopping: list[_native.Task] = []
        self.language: str = value_of(opened)
        """`python`, `javascript` or `typescript`."""

    def run(
        self,
        code: str,
        args: Mapping[str, Any] | None = None,
        *,
        files: InputFiles | None = None,
        **options: Unpack[Options],
    ) -> Record:
        """Runs `code` like a notebook's cell: its last expression is the result, and `args` become global variables.

        A turn that throws keeps its changes. One that meets a limit is undone. `options` hold for this turn.
        """
        runner = self._runner.changed(options)
        try:
            turn = self._turn(code, args, files)
        except StepSyntaxError as error:
            return failed_record(error)
        return runner.record(runner.call(turn, self._note_stopping))

    async def run_async(
        self,
        code: str,
        args: Mapping[str, Any] | None = None,
        *,
        files: InputFiles | None = None,
        **options: Unpack[Options],
    ) -> Record:
        """As `run`, without blocking the loop. Cancelling the task undoes the turn, unless it has just ended."""
        runner = self._runner.changed(options)
        try:
            turn = self._turn(code, args, files)
        except StepSyntaxError as error:
            return failed_record(error)
        return runner.record(await runner.call_async(turn, self._note_stopping))

    @property
    def cancelled_turn(self) -> Record | None:
        """The record of the latest turn if that was cancelled, with the calls that it had made by then."""
        # A cancelled turn stops on another thread, a moment after its caller has gone on.
        while not all(task.is_finished() for task in self._stopping):
            time.sleep(_POLL_SECONDS)
        output = self._runner.call_now(request("cancelled_turn", self._handle))
        return None if output[0] == "null" else self._runner.record(output)

    def fork(self) -> Session:
        """An independent copy, with the same options and randomness of its own."""
        return Session(self._runner, self._runner.call(request("fork", self._handle)))

    async def fork_async(self) -> Session:
        """As `fork`, without blocking the loop."""
        return Session(self._runner, await self._runner.call_async(request("fork", self._handle)))

    def save(self) -> bytes:
        """Its state, for `Sandbox.restore` in any process. The bytes can reveal all that the session has seen."""
        return blob_of(self._runner.call(request("save", self._handle)))

    async def save_async(self) -> bytes:
        """As `save`, without blocking the loop."""
        return blob_of(await self._runner.call_async(request("save", self._handle)))

    def close(self) -> None:
        """Ends it and frees its memory. Closing it again does nothing."""
        self._runner.call_now(request("close_session", self._handle))

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Session:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def _turn(self, code: str, args: object, files: InputFiles | None) -> Request:
        if not isinstance(code, str):
            raise TypeError(f"`code` is text, not {type(code).__name__}")
        if not code.isascii():
            # It raises for half of a surrogate pair.
            encoded_source(code)
        return request("turn", self._handle, dump_call(args, True)[0], code=code, files=request_files(files))

    def _note_stopping(self, task: _native.Task) -> None:
        self._stopping = [task, *(earlier for earlier in self._stopping if not earlier.is_finished())]

    def __repr__(self) -> str:
        return f"<Session {self.language}>"
