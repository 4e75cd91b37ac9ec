"""Tools for a model: their definitions, and the running of its calls."""

from collections.abc import Callable, Mapping
from typing import Any

from . import _native
from ._errors import BadArgsError, StepboxError
from ._json import dump_call, dumps, loads
from ._protocol import Request, handle_of, request, typed, value_of
from ._record import Record, failed_record
from ._runner import Runner


class ModelTool:
    """A tool to offer to a model. `Sandbox.as_tool` and `Target.as_tool` make one."""

    def __init__(self, runner: Runner, spec: str, plan: Callable[[str], Request], tags_bytes: bool) -> None:
        """`spec` is its definition as JSON, and `plan` turns the model's arguments into a request."""
        self._runner = runner.changed({"trusted_args": False}) if runner.options.get("trusted_args") else runner
        self._spec = spec
        self._plan = plan
        self._tags_bytes = tags_bytes
        self.name: str = loads(spec)["name"]
        """What the model calls it."""

    def anthropic(self) -> Any:
        """An entry for `tools` in Anthropic's messages."""
        return loads(self._spec)

    def openai(self) -> Any:
        """An entry for `tools` in OpenAI's chat completions."""
        return {"type": "function", "function": self._function()}

    def openai_responses(self) -> Any:
        """An entry for `tools` in OpenAI's responses."""
        return {"type": "function", **self._function(), "strict": False}

    def call(self, arguments: str | Mapping[str, object]) -> str:
        """Runs the model's call, and gives the text to send back. Its mistakes and failures are text too."""
        return self.run(arguments).to_model_text()

    async def call_async(self, arguments: str | Mapping[str, object]) -> str:
        """As `call`, without blocking the loop."""
        return (await self.run_async(arguments)).to_model_text()

    def run(self, arguments: str | Mapping[str, object]) -> Record:
        """As `call`, but gives the whole record, with its files. `to_model_text` has the text to send back."""
        try:
            planned, holds_bytes = self._planned(arguments)
            return self._runner.record(self._runner.call(planned), holds_bytes)
        except StepboxError as error:
            return failed_record(error)

    async def run_async(self, arguments: str | Mapping[str, object]) -> Record:
        """As `run`, without blocking the loop."""
        try:
            planned, holds_bytes = self._planned(arguments)
            return self._runner.record(await self._runner.call_async(planned), holds_bytes)
        except StepboxError as error:
            return failed_record(error)

    def _function(self) -> dict[str, Any]:
        spec = loads(self._spec)
        return {"name": spec["name"], "description": spec["description"], "parameters": spec["input_schema"]}

    def _planned(self, arguments: str | Mapping[str, object]) -> tuple[Request, bool]:
        text, holds_bytes = (arguments, False) if isinstance(arguments, str) else dump_call(arguments, self._tags_bytes)
        try:
            text.encode()
            return self._plan(text), holds_bytes
        except _native.Failure as failure:
            raise typed(failure) from None
        except UnicodeEncodeError as error:
            raise BadArgsError(f"the arguments are not valid Unicode: {error.reason}") from None

    def __repr__(self) -> str:
        return f"<ModelTool {self.name}>"


class CodeTool(ModelTool):
    """The tool with which a model runs its own code. It owns the sessions that the model names."""

    def __init__(self, runner: Runner, name: str, description: str | None) -> None:
        handle = self._handle = handle_of(runner.call_now(request("code_tool")))
        spec = value_of(runner.call(request("code_tool_spec", handle)))
        spec["name"] = loads(_native.tool_spec(name, "", "{}"))["name"]
        if description is not None:
            spec["description"] = description
        super().__init__(runner, dumps(spec), lambda text: request("call_code_tool", handle, text), True)

    def end_session(self, name: str) -> None:
        """Ends the session that the model gave this name. Raises `BadArgsError` if there is none."""
        self._runner.call_now(request("end_session", self._handle, dumps({"name": name})))

    def end_sessions(self) -> None:
        """Ends all of the model's sessions. So does dropping the tool."""
        self._runner.call_now(request("end_sessions", self._handle))
