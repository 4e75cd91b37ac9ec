"""A Pydantic AI agent prices an order with stepbox's `run_code` tool."""

from pydantic_ai import Agent, Tool
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models import Model
from pydantic_ai.models.function import AgentInfo, FunctionModel

import stepbox

CALLS: list[dict[str, object]] = [
    {
        "language": "python",
        "session": "order",
        "files": {"order.csv": "sku,units\nkettle,3\ntoaster,2\n"},
        "code": "import csv\nwith open('order.csv') as file:\n    rows = list(csv.DictReader(file))\nlen(rows)",
    },
    {
        "language": "python",
        "session": "order",
        "code": "{'total': sum([await tools.unit_price(sku=row['sku']) * int(row['units']) for row in rows])}",
    },
]


def scripted_model(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    """Stands in for a real model: makes each call in turn, then answers with what the last one returned."""
    returns = [part for message in messages for part in message.parts if isinstance(part, ToolReturnPart)]
    if len(returns) < len(CALLS):
        return ModelResponse(parts=[ToolCallPart("run_code", CALLS[len(returns)])])
    return ModelResponse(parts=[TextPart(returns[-1].model_response_str())])


def unit_price(sku: str) -> int:
    """Looks up the price of one unit."""
    return {"kettle": 64, "toaster": 45}[sku]


def run_code_tool(sandbox: stepbox.Sandbox) -> Tool[None]:
    run_code = sandbox.as_tool()
    spec = run_code.anthropic()

    async def call(**arguments: object) -> str:
        return await run_code.call_async(arguments)

    # Sequential, since a call may need the variables that the one before it left in a session.
    return Tool.from_schema(call, run_code.name, spec["description"], spec["input_schema"], sequential=True)


def make_agent(model: Model) -> Agent[None, str]:
    sandbox = stepbox.Sandbox(tools=[unit_price], timeout=10, memory="128MiB")
    return Agent(model, tools=[run_code_tool(sandbox)])


def main() -> None:
    agent = make_agent(FunctionModel(scripted_model))
    print(agent.run_sync("What do 3 kettles and 2 toasters cost?").output)


if __name__ == "__main__":
    main()
