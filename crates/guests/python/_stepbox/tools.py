"""The builtin `tools`: the functions that the program around the sandbox offers."""

import json
from collections.abc import Coroutine, Iterator
from typing import Any

from _stepbox import host, waiting
from _stepbox.errors import StepError


class ToolError(StepError):
    """A tool failed, or there is none of that name."""

    __module__ = "tools"


async def _answer(request: dict[str, object]) -> Any:
    try:
        return (await waiting.request(request))[0]
    except StepError as error:
        raise ToolError(error.kind, error.name, str(error)) from None


class Tool:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def _request(self, positional: tuple[object, ...], named: dict[str, object]) -> dict[str, object]:
        if len(positional) == 1 and isinstance(positional[0], dict) and not named:
            named = positional[0]
        elif positional:
            parameters: list[str] = json.loads(host.query({"query": "tool_parameters", "name": self.__name__}))
            tool, example = f"tools.{self.__name__}", ", ".join(f"{name}=…" for name in parameters)
            raise TypeError(f"{tool} takes its arguments by name: `await {tool}({example})`")
        return {"kind": "tool", "name": self.__name__, "args": named}

    def __call__(self, /, *positional: object, **named: object) -> Coroutine[Any, Any, Any]:
        call = _answer(self._request(positional, named))
        call.__qualname__ = f"tools.{self.__name__}"  # type: ignore[attr-defined]
        return call

    def sync(self, /, *positional: object, **named: object) -> Any:
        """Calls the tool and blocks until it answers."""
        try:
            return host.request_now(self._request(positional, named))[0]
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

    def _find(self, words: str = "") -> str:
        """The signatures of the tools that `words` lead to. No tool's name starts with an underscore."""
        return host.query({"query": "find_tools", "words": str(words)}).decode()

    def __getitem__(self, name: str) -> Tool:
        return Tool(name)

    def __dir__(self) -> list[str]:
        names: list[str] = json.loads(host.query({"query": "tools"}))
        return names

    def __iter__(self) -> Iterator[str]:
        return iter(dir(self))

    @property
    def __all__(self) -> list[str]:
        return dir(self)
