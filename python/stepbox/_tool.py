"""Functions of the host that steps can call."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ._annotations import underlying
from ._conversion import ConversionError, converted
from ._json import loads, loads_tagged
from ._schema import Parameters, parameters_of, result_schema_of


class Tool:
    """A plain or async function that steps call as `await tools.name(...)`.

    What is not given comes from the function's name, docstring and annotations. `schema` is the JSON Schema of the
    arguments, which then arrive as JSON values whatever the annotations say. `returns` is that of the result. It is
    shown to models, and not checked.
    """

    def __init__(
        self,
        function: Callable[..., object],
        *,
        name: str | None = None,
        description: str | None = None,
        schema: Mapping[str, Any] | None = None,
        returns: Mapping[str, Any] | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"a tool is a function, not {type(function).__name__}")
        if not (returns is None or isinstance(returns, Mapping)):
            raise TypeError(f"`returns` takes a JSON Schema as a dict, not {returns!r}")
        inner = underlying(function)
        self.function = function
        self.name: str = name or getattr(inner, "__name__", type(inner).__name__)
        self.description: str = (inspect.getdoc(inner) or "") if description is None else description
        try:
            self._parameters = parameters_of(function) if schema is None else Parameters(dict(schema), {}, False, False)
        except (TypeError, ValueError) as error:
            raise TypeError(f"cannot describe the tool `{self.name}`: {error}; use Tool(..., schema=...)") from None
        self.schema: dict[str, Any] = self._parameters.schema
        self.returns: dict[str, Any] | None = result_schema_of(function) if returns is None else dict(returns)

    def _settings(self, decode_bytes: bool) -> dict[str, object]:
        """`ToolSettings` of `bindings/src/options.rs`."""
        return {
            "name": self.name,
            "description": self.description,
            "schema": self.schema,
            "returns": self.returns,
            "tagged_bytes": decode_bytes or self._parameters.takes_bytes,
        }

    def _arguments(self, json: str, decode_bytes: bool) -> dict[str, Any]:
        """The function's keywords, from the JSON of a call."""
        is_tagged = decode_bytes or self._parameters.takes_bytes
        arguments: dict[str, Any] = loads_tagged(json) if is_tagged else loads(json)
        if not (is_tagged or self._parameters.needs_conversion):
            return arguments
        try:
            return converted(self._parameters.annotations, arguments)
        except ConversionError as error:
            raise ValueError(f"wrong arguments for the tool `{self.name}`: {error}") from None

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"
