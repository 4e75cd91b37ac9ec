"""A script or a flow that is ready to run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._json import dump_arguments, loads
from ._model_tool import ModelTool
from ._options import Options
from ._record import Record
from ._runner import Runner

if TYPE_CHECKING:
    from typing_extensions import Unpack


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

    def __init__(self, runner: Runner, native: _native.Target, path: str | None) -> None:
        self._runner, self._native, self._path = runner, native, path
        self._schema = runner.call("prepare", native, "")

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments."""
        schema: dict[str, Any] = loads(self._schema)
        return schema

    def run(self, args: Mapping[str, Any] | None = None, **options: Unpack[Options]) -> Record:
        """Runs it once. `options` replace the sandbox's own for this run."""
        return Record(self._runner.changed(options).call("run", self._native, dump_arguments(args)))

    async def run_async(self, args: Mapping[str, Any] | None = None, **options: Unpack[Options]) -> Record:
        """As `run`, without blocking the loop. Cancelling the task cancels the run."""
        return Record(await self._runner.changed(options).call_async("run", self._native, dump_arguments(args)))

    def run_step(self, step_id: str, args: Mapping[str, Any] | None = None, **options: Unpack[_StepOptions]) -> Record:
        """Runs one step of this flow alone, as a test.

        `args` go straight to the step. Its other arguments come from its transforms, which are evaluated on
        `from_run`, `iterations`, `flow_input`, `results`, `resume` and `error`. `source` replaces its code, and
        `inputs` set inputs to static values. For a `source` that a model wrote, pass `trusted_source=False`.
        """
        runner, request = self._step(step_id, args, options)
        return Record(runner.call("step", self._native, request))

    async def run_step_async(
        self, step_id: str, args: Mapping[str, Any] | None = None, **options: Unpack[_StepOptions]
    ) -> Record:
        """As `run_step`, without blocking the loop."""
        runner, request = self._step(step_id, args, options)
        return Record(await runner.call_async("step", self._native, request))

    def as_tool(self, name: str | None = None, description: str | None = None) -> ModelTool:
        """It as a tool for a model. One of a workspace has a name and a description already."""
        name = name or self._path
        if name is None:
            raise TypeError("prepared code needs a `name` to be a tool")
        if description is None:
            description = loads(self._runner.call("describe", self._native, "")) if self._path else f"Runs {name}."
        return ModelTool(self._runner, name, description, self.schema, lambda args: (self._native, args))

    def _step(self, step_id: str, args: object, keywords: Mapping[str, Any]) -> tuple[Runner, str]:
        state = {name: value for name, value in keywords.items() if name in _STEP_STATE}
        options = {name: value for name, value in keywords.items() if name not in _STEP_STATE}
        if state.get("from_run"):
            options["store"] = True
        return self._runner.changed(options), dump_arguments({"id": step_id, "args": args, **state})

    def __repr__(self) -> str:
        return f"<Target {self._path or 'from source'}>"
