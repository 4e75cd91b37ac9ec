"""A smolagents executor that runs the agent's code in a stepbox session."""

from typing import Any

from smolagents import Tool
from smolagents.local_python_executor import CodeOutput, InterpreterError, PythonExecutor

import stepbox

# Runs in the sandbox. smolagents tells the model that tools are plain global functions, which take positional arguments
# too, and that `final_answer` ends the step.
DEFINE_TOOLS = """
def _define_tool(name, parameters):
    call_host = tools[name].sync

    def call(*positional, **named):
        if len(positional) > len(parameters):
            raise TypeError(f"too many arguments for {name}({', '.join(parameters)})")
        result = call_host(**dict(zip(parameters, positional)), **named)
        if name == "final_answer":
            raise SystemExit
        return result

    globals()[name] = call

for _name, _parameters in _signatures.items():
    _define_tool(_name, _parameters)
"""


class StepboxExecutor(PythonExecutor):
    """Each step of the agent is a turn of one session. The agent's tools stay on the host."""

    def __init__(self, sandbox: stepbox.Sandbox) -> None:
        self._session = sandbox.session(language="python")
        self._tools: list[stepbox.Tool] = []
        self._final_answers: list[object] = []

    def send_tools(self, tools: dict[str, Tool]) -> None:
        self._tools = [self._host_tool(name, tool) for name, tool in tools.items()]
        signatures = {name: list(tool.inputs) for name, tool in tools.items()}
        self._session.run(DEFINE_TOOLS, {"_signatures": signatures}, tools=self._tools).unwrap()

    def send_variables(self, variables: dict[str, Any]) -> None:
        # A turn's arguments become global variables.
        self._session.run("pass", variables).unwrap()

    def __call__(self, code_action: str) -> CodeOutput:
        self._final_answers.clear()
        record = self._session.run(code_action, tools=self._tools)
        if record.error is not None:
            # The agent shows this text to the model. It has the error, the logs and the calls that already ran.
            raise InterpreterError(record.to_model_text())
        if self._final_answers:
            return CodeOutput(output=self._final_answers[0], logs=record.logs, is_final_answer=True)
        return CodeOutput(output=record.result, logs=record.logs, is_final_answer=False)

    def cleanup(self) -> None:
        """Closes the session. The agent calls this at the end of its `with` block."""
        self._session.close()

    def _host_tool(self, name: str, tool: Tool) -> stepbox.Tool:
        def call(**arguments: Any) -> object:
            result = tool(**arguments)
            if name == "final_answer":
                self._final_answers.append(result)
            return result

        # Names only, since some of smolagents' types, such as `any`, are not JSON Schema.
        schema = {
            "type": "object",
            "properties": {parameter: {} for parameter in tool.inputs},
            "required": [parameter for parameter, spec in tool.inputs.items() if not spec.get("nullable")],
            "additionalProperties": False,
        }
        return stepbox.Tool(call, name=name, description=tool.description, schema=schema)
