"""The Rust side, in `python/src`. Everything crosses as JSON text."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, final

VERSION: str

class Failure(Exception):
    """Its one argument is a record's `error`, as JSON."""

@final
class Reply:
    def send(self, succeeded: bool, text: str) -> None: ...
    def is_abandoned(self) -> bool: ...

# Takes a name and JSON, must return at once, and answers later through the reply.
_Request: TypeAlias = Callable[[str, str, Reply], object]

@final
class Options:
    def __new__(
        cls, settings: str, call_tool: _Request, approve: _Request | None, on_event: Callable[[str], object] | None
    ) -> Options: ...

@final
class Target:
    @staticmethod
    def from_source(language: str, source: bytes, entrypoint: str | None, options: Options) -> Target: ...
    @staticmethod
    def from_workspace(path: str, trusted: bool, options: Options) -> Target: ...

@final
class Task:
    def cancel(self) -> None: ...

@final
class Engine:
    def __new__(cls, slots: int | None, cache_dir: str | None) -> Engine: ...
    def call(self, operation: str, target: Target | None, payload: str, options: Options) -> str: ...
    def start(
        self, operation: str, target: Target | None, payload: str, options: Options, done: Callable[[bool, str], object]
    ) -> Task: ...

def command(args: Sequence[str]) -> int: ...
def model_text(record: str) -> str: ...
def tool_spec(name: str, description: str, schema: str) -> str: ...
def tool_arguments(name: str, schema: str, given: str) -> str: ...
