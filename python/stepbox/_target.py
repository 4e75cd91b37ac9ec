"""A script or a flow that is ready to run."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._batch import BatchOptions, BatchSummary, FilePath, split_keywords, summary_from
from ._files import InputFiles, request_files
from ._json import dump_call, loads
from ._model_tool import ModelTool
from ._options import Options
from ._protocol import Request, request, value_of
from ._record import Record
from ._runner import Runner

if TYPE_CHECKING:
    from typing_extensions import Unpack

_POLL_SECONDS = 0.001


class _StepOptions(Options, total=False):
    flow_input: Mapping[str, Any]
    results: Mapping[str, Any]
    resume: Any
    error: Mapping[str, Any]
    from_run: str
    iterations: Sequence[int]
    source: str
    trusted_source: bool
    inputs: Mapping[str, Any]


_STEP_STATE = _StepOptions.__optional_keys__ - Options.__optional_keys__


class Target:
    """A script or a flow that is ready to run, from any thread or task. `Sandbox.prepare` and `load` make one."""

    def __init__(self, runner: Runner, handle: _native.Handle, path: str | None, tags_bytes: bool) -> None:
        """Without `tags_bytes`, it gets bytes as plain base64 text."""
        self._runner = runner
        self._handle = handle
        self._path = path
        self._tags_bytes = tags_bytes
        self._schema = runner.call(request("prepare", handle))[0]

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments."""
        schema: dict[str, Any] = loads(self._schema)
        return schema

    def run(
        self, args: Mapping[str, Any] | None = None, *, files: InputFiles | None = None, **options: Unpack[Options]
    ) -> Record:
        """Runs it once, with `files` in a script's working folder. `options` replace the sandbox's own for this run."""
        runner = self._runner.changed(options)
        payload, holds_bytes = dump_call(args, self._tags_bytes)
        output = runner.call(request("run", self._handle, payload, files=request_files(files)))
        return runner.record(output, holds_bytes)

    async def run_async(
        self, args: Mapping[str, Any] | None = None, *, files: InputFiles | None = None, **options: Unpack[Options]
    ) -> Record:
        """As `run`, without blocking the loop. Cancelling the task cancels the run."""
        runner = self._runner.changed(options)
        payload, holds_bytes = dump_call(args, self._tags_bytes)
        output = await runner.call_async(request("run", self._handle, payload, files=request_files(files)))
        return runner.record(output, holds_bytes)

    def run_step(self, step_id: str, args: Mapping[str, Any] | None = None, **options: Unpack[_StepOptions]) -> Record:
        """Runs one step of this flow alone, as a test.

        `args` go straight to the step. Its other arguments come from its transforms, which are evaluated on
        `from_run`, `iterations`, `flow_input`, `results`, `resume` and `error`. `source` replaces its code, and
        `inputs` set inputs to static values. For a `source` that a model wrote, pass `trusted_source=False`.
        """
        runner, step, holds_bytes = self._step(step_id, args, options)
        return runner.record(runner.call(step), holds_bytes)

    async def run_step_async(
        self, step_id: str, args: Mapping[str, Any] | None = None, **options: Unpack[_StepOptions]
    ) -> Record:
        """As `run_step`, without blocking the loop."""
        runner, step, holds_bytes = self._step(step_id, args, options)
        return runner.record(await runner.call_async(step), holds_bytes)

    def batch(self, input: FilePath, output: FilePath, **options: Unpack[BatchOptions]) -> BatchSummary:
        """Runs it once for each row of the file `input`, and writes each row's outcome to the file `output`.

        Rows that fail are counted, and raise nothing. `args` go to every row. After Ctrl-C, the same call with
        `resume=True` finishes the batch. See `BatchOptions` for the other keywords.
        """
        runner, batch = self._batch(input, output, options)
        stopping: list[_native.Task] = []
        try:
            return summary_from(value_of(runner.call(batch, stopping.append)))
        finally:
            # A cancelled batch stops on another thread, and holds the output until then.
            while not all(task.is_finished() for task in stopping):
                time.sleep(_POLL_SECONDS)

    async def batch_async(self, input: FilePath, output: FilePath, **options: Unpack[BatchOptions]) -> BatchSummary:
        """As `batch`, without blocking the loop. Cancelling the task stops the batch."""
        runner, batch = self._batch(input, output, options)
        stopping: list[_native.Task] = []
        try:
            return summary_from(value_of(await runner.call_async(batch, stopping.append)))
        except asyncio.CancelledError:
            while not all(task.is_finished() for task in stopping):
                await asyncio.sleep(_POLL_SECONDS)
            raise

    def as_tool(self, name: str | None = None, description: str | None = None) -> ModelTool:
        """It as a tool for a model. One of a workspace has a name and a description already."""
        name = name or self._path
        if name is None:
            raise TypeError("prepared code needs a `name` to be a tool")
        if description is None:
            description = (
                value_of(self._runner.call(request("describe", self._handle))) if self._path else f"Runs {name}."
            )
        spec = _native.tool_spec(name, description, self._schema)
        portable_name = loads(spec)["name"]

        def plan(arguments: str) -> Request:
            return request("run", self._handle, _native.tool_arguments(portable_name, self._schema, arguments))

        return ModelTool(self._runner, spec, plan, self._tags_bytes)

    def _step(self, step_id: str, args: object, keywords: Mapping[str, Any]) -> tuple[Runner, Request, bool]:
        state = {name: value for name, value in keywords.items() if name in _STEP_STATE}
        options = {name: value for name, value in keywords.items() if name not in _STEP_STATE}
        if state.get("from_run"):
            options["store"] = True
        payload, holds_bytes = dump_call({"id": step_id, "args": args, **state}, False)
        return self._runner.changed(options), request("step", self._handle, payload), holds_bytes

    def _batch(self, input: FilePath, output: FilePath, keywords: Mapping[str, Any]) -> tuple[Runner, Request]:
        payload, options = split_keywords(input, output, keywords, self._tags_bytes)
        return self._runner.changed(options), request("batch", self._handle, payload)

    def __repr__(self) -> str:
        return f"<Target {self._path or 'from source'}>"
