"""Tools for a model: their definitions, and the running of its calls."""

from collections.abc import Callable, Mapping
from typing import Any

from . import _native
from ._errors import BadArgsError, StepboxError
from ._json import dump_arguments, dumps, loads
from ._record import Record, failed_record
from ._runner import Runner, typed
from ._tool import Tool

_LANGUAGES = ["python", "javascript", "typescript"]
RUN_CODE_SCHEMA = {
    "type": "object",
    "properties": {
        "language": {"type": "string", "enum": _LANGUAGES},
        "code": {"type": "string"},
        "args": {"type": "object", "description": "The arguments, by name."},
    },
    "required": ["language", "code"],
}


def describe_run_code(tools: Mapping[str, Tool]) -> str:
    text = (
        "Runs Python 3.14, JavaScript or TypeScript in a fresh sandbox. Define `main`, which gets `args` by name, or "
        "write a snippet: its last expression is the result, and its arguments are global variables. "
        "Nothing is kept between calls. If numpy is installed, its default integer has 32 bits and overflows "
        "silently: pass dtype=np.int64 for large values."
    )
    if tools:
        text += (
            "\n\nThe code can call these functions, as `await tools.NAME(a=1)` in Python "
            "and `await tools.NAME({ a: 1 })` in JavaScript:"
        )
    for tool in tools.values():
        text += f"\n- {tool.name}: {' '.join(tool.description.split())} Arguments: {dumps(tool.schema)}"
    return text


def read_run_code(arguments: str) -> tuple[str, str, str]:
    """The code, its language and its arguments as JSON, from a model's call."""
    given = loads(arguments)
    code, language, args = given.get("code"), given.get("language", "python"), given.get("args")
    if unknown := sorted(given.keys() - {"code", "language", "args"}):
        raise BadArgsError(f"there is no parameter `{unknown[0]}`; there are language, code and args")
    if not isinstance(code, str):
        raise BadArgsError("`code` must be given, as a string")
    if language not in _LANGUAGES:
        raise BadArgsError("`language` is python, javascript or typescript")
    return code, language, dump_arguments(args)


class ModelTool:
    """A tool to offer to a model. `Sandbox.as_tool` and `Target.as_tool` make one."""

    def __init__(
        self,
        runner: Runner,
        name: str,
        description: str,
        schema: Mapping[str, Any],
        plan: Callable[[str], tuple[_native.Target, str]],
    ) -> None:
        """`plan` turns the model's arguments into what to run, and with which arguments."""
        self._runner = runner.changed({"trusted_args": False}) if runner.options.get("trusted_args") else runner
        self._schema, self._plan = dumps(schema), plan
        self._spec = _native.tool_spec(name, description, self._schema)
        self.name: str = loads(self._spec)["name"]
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
        try:
            record = Record(self._runner.call("run", *self._planned(arguments)))
        except StepboxError as error:
            record = failed_record(error)
        return record.to_model_text()

    async def call_async(self, arguments: str | Mapping[str, object]) -> str:
        """As `call`, without blocking the loop."""
        try:
            record = Record(await self._runner.call_async("run", *self._planned(arguments)))
        except StepboxError as error:
            record = failed_record(error)
        return record.to_model_text()

    def _function(self) -> dict[str, Any]:
        spec = loads(self._spec)
        return {"name": spec["name"], "description": spec["description"], "parameters": spec["input_schema"]}

    def _planned(self, arguments: str | Mapping[str, object]) -> tuple[_native.Target, str]:
        text = arguments if isinstance(arguments, str) else dump_arguments(arguments)
        try:
            return self._plan(_native.tool_arguments(self.name, self._schema, text))
        except _native.Failure as failure:
            raise typed(failure) from None
        except UnicodeEncodeError as error:
            raise BadArgsError(f"the arguments are not valid Unicode: {error.reason}") from None

    def __repr__(self) -> str:
        return f"<ModelTool {self.name}>"
