"""The builtin `tools`: the functions that the program around the sandbox offers."""

import json
from collections.abc import Iterator
from typing import Any

from _stepbox import host, waiting
from _stepbox.errors import StepError


class ToolError(StepError):
    """A tool failed, or there is none of that name."""

    __module__ = "tools"


class Tool:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    async def __call__(self, /, **arguments: object) -> Any:
        try:
            return (await waiting.request({"kind": "tool", "name": self.__name__, "args": arguments}))[0]
        except StepError as error:
            raise ToolError(error.kind, error.name, str(error)) from None

    def sync(self, /, **arguments: object) -> Any:
        """Calls the tool and blocks until it answers."""
        try:
            return host.request_now({"kind": "tool", "name": self.__name__, "args": arguments})[0]
        except StepError as error:
            raise ToolError(error.kind, error.name, str(error)) from None

    def __repr__(self) -> str:
        return f"<tool {self.__name__}>"


class Tools:
    """`tools.name` and `tools["name"]` give a tool. `dir(tools)` and iteration give the names."""

    ToolError = ToolError

    def __getattr__(self, name: str) -> Tool:
        if name.startswith("__"):
            raise AttributeError(name)
        return Tool(name)

    def __getitem__(self, name: str) -> Tool:
        return Tool(name)

    def __dir__(self) -> list[str]:
        names: list[str] = json.loads(host.query({"query": "tools"}))
        return names

    def __iter__(self) -> Iterator[str]:
        return iter(dir(self))
