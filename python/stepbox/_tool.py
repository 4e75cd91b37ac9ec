"""Functions of the host that steps can call."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ._schema import schema_of, underlying


class Tool:
    """A plain or async function that steps call as `await tools.name(...)`.

    What is not given comes from the function's name, docstring and annotations.
    """

    def __init__(
        self,
        function: Callable[..., object],
        *,
        name: str | None = None,
        description: str | None = None,
        schema: Mapping[str, Any] | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"a tool is a function, not {type(function).__name__}")
        inner = underlying(function)
        self.function = function
        self.name: str = name or getattr(inner, "__name__", type(inner).__name__)
        self.description: str = (inspect.getdoc(inner) or "") if description is None else description
        try:
            self.schema: dict[str, Any] = schema_of(function) if schema is None else dict(schema)
        except (TypeError, ValueError) as error:
            raise TypeError(f"cannot describe the tool `{self.name}`: {error}; use Tool(..., schema=...)") from None

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"
