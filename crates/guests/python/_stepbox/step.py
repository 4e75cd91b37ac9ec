"""What a run does: it reads the arguments, runs the top level, calls the function and writes the result."""

import builtins
import sys
from collections.abc import Callable, Sequence
from importlib.util import module_from_spec
from types import CodeType
from typing import Any

from _stepbox import abi, arguments, declarations, errors, import_hook, importer, preload, result, snippet

# The function of a snippet that was stored in format 1.
FORMAT_1_SNIPPET = "__snippet__"


class Step:
    """Everything about a run that can be made ahead of it."""

    def __init__(self, manifest: dict[str, Any]) -> None:
        name = manifest["module"]
        signature = manifest["signature"]
        fields = ("name", "has_default", "positional_only", "conversion")
        self.function_name: str = manifest["function"]
        self.parameters: list[Any] = [tuple(map(parameter.get, fields)) for parameter in signature["parameters"]]
        self.takes_more: bool = signature["takes_more"]
        self.opaque: bool = signature["opaque"]
        self.plain_names = None if self.opaque else arguments.plain_names(self.parameters)
        self.code: CodeType | None = importer.compiled[name][1]
        self.module = module_from_spec(importer.Finder.find_spec(name))  # type: ignore[arg-type]
        self.namespace = vars(self.module)
        self.refreshers = preload.refreshers()
        sys.modules[name] = self.module
        import_hook.step_module = name
        sys.argv[:] = [manifest["modules"][name]]

    def declare(self, manifest: dict[str, Any]) -> None:
        """Runs as much of the top level as would be the same in every run."""
        self.code = declarations.run_ahead(manifest["module"], list(manifest["modules"]))
        self.refreshers = preload.refreshers()

    def run(self) -> bytes:
        for refresh in self.refreshers:
            refresh()
        named = arguments.read(False)
        namespace = self.namespace
        if self.function_name == FORMAT_1_SNIPPET:
            namespace.update({"args": named, **named, "__name__": "__main__"})
            sys.modules["__main__"] = self.module
        if self.code is not None and (awaited := eval(self.code, namespace)) is not None:
            result.finish(awaited)
        return result.step_json(self.call(namespace.get(self.function_name), named))

    def call(self, function: Callable[..., object] | None, named: dict[str, Any]) -> object:
        if not callable(function):
            raise errors.StepError("bad_args", "NoEntrypoint", f"`{self.function_name}` is not a function")
        if self.opaque:
            self.parameters, self.takes_more = arguments.parameters_of(function)
        positional: Sequence[object]
        if [*named] == self.plain_names:
            positional, keywords = (), named
        else:
            positional, keywords = arguments.bind(function, self.parameters, self.takes_more, named)
        # Freeing them would be wasted on a sandbox that is about to be dropped.
        self.kept = positional, keywords
        value = function(*positional, **keywords)
        return result.finish(value) if issubclass(type(value), result.UNFINISHED) else value


class SnippetStep(Step):
    """Code that runs as `__main__`, unless all that it does is define the function to call."""

    def __init__(self, manifest: dict[str, Any], code: snippet.Snippet) -> None:
        super().__init__(manifest)
        self.snippet = code
        self.call_main: str = manifest["snippet"]["call_main"]
        self.unread_parameters: list[str] = manifest["snippet"]["unread_parameters"]
        snippet.prepare()
        if self.call_main != "always":
            snippet.become_main(self.module, sys.argv[0])
        if self.call_main == "unless_called":
            code.watch(self.function_name, lambda: setattr(self, "call_main", "never"))

    def run(self) -> bytes:
        for refresh in self.refreshers:
            refresh()
        try:
            return self.result_for(arguments.read(True))
        except SystemExit as exit:
            snippet.require_success(exit)
            return b"null"
        finally:
            snippet.end()

    def result_for(self, named: dict[str, Any]) -> bytes:
        namespace = self.namespace
        if self.call_main != "always":
            # The parameters of a `main` must not hide the builtins that its module uses.
            hidden = () if self.call_main == "never" else vars(builtins)
            namespace.update({"args": named} | {name: value for name, value in named.items() if name not in hidden})
            named = dict(named)
        value = self.snippet.run(namespace, result.finish)
        main = namespace.get(self.function_name)
        if self.call_main == "always" or (self.call_main == "unless_called" and callable(main)):
            return result.snippet_json(self.call(main, named))
        if unread := [name for name in self.unread_parameters if name in named]:
            message = f"the code runs `main` itself, so nothing was given these arguments: {', '.join(unread)}"
            abi.call(abi.WARN, 0, 0, f"{message}; leave out that call, or pass them on in it".encode())
        return result.last_value_json(result.finish(value) if type(value) in result.UNFINISHED else value)
