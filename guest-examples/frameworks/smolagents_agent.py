"""A smolagents `CodeAgent` prices an order in a stepbox session."""

from collections.abc import Iterable
from typing import Any

from smolagents import ChatMessage, CodeAgent, MessageRole, Model, tool
from smolagents_executor import StepboxExecutor

import stepbox

STEPS = [
    "prices = {sku: unit_price(sku) for sku in order}\nprint(prices)",
    # A mistake, which the model is told of. The session keeps its variables.
    "total = sum(price[sku] * units for sku, units in order.items())",
    "total = sum(prices[sku] * units for sku, units in order.items())\ntotal",
    "final_answer({'total': total})",
]


class ScriptedModel(Model):
    """Stands in for a real model: each reply is the next piece of code."""

    def __init__(self, steps: Iterable[str]) -> None:
        super().__init__(model_id="scripted")
        self._steps = iter(steps)

    def generate(self, *args: Any, **kwargs: Any) -> ChatMessage:
        return ChatMessage(role=MessageRole.ASSISTANT, content=f"<code>\n{next(self._steps)}\n</code>")


@tool
def unit_price(sku: str) -> int:
    """Looks up the price of one unit.

    Args:
        sku: The product's code.
    """
    return {"kettle": 64, "toaster": 45}[sku]


def make_agent(model: Model) -> CodeAgent:
    sandbox = stepbox.Sandbox(timeout=10, memory="128MiB")
    return CodeAgent(tools=[unit_price], model=model, executor=StepboxExecutor(sandbox))


def main() -> None:
    with make_agent(ScriptedModel(STEPS)) as agent:
        print(agent.run("What does the order cost?", additional_args={"order": {"kettle": 3, "toaster": 2}}))


if __name__ == "__main__":
    main()
