"""The files that go into a run, and those that come out."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from ._errors import BadArgsError
from ._protocol import RequestFiles

InputFiles: TypeAlias = Mapping[str, str | bytes | bytearray | memoryview | os.PathLike[str]]


def request_files(files: InputFiles | None) -> RequestFiles:
    if files is None:
        return None
    if not isinstance(files, Mapping):
        raise TypeError(f"`files` takes a dict of names and contents, not {type(files).__name__}")
    return [_request_file(name, content) for name, content in files.items()]


def _request_file(name: object, content: object) -> tuple[str, bytes | str]:
    if not isinstance(name, str):
        raise TypeError(f"the name of a file is text, not {type(name).__name__}")
    try:
        name.encode()
        if isinstance(content, str):
            return name, content.encode()
    except UnicodeEncodeError as error:
        raise BadArgsError(f"the file {name!r} is not valid Unicode: {error.reason}") from None
    if isinstance(content, bytes | bytearray | memoryview):
        return name, bytes(content)
    if isinstance(content, os.PathLike):
        return name, os.path.abspath(os.fsdecode(content))
    raise TypeError(f"the file `{name}` is text, bytes or a path, not {type(content).__name__}")


class OutputFile(Mapping[str, Any]):
    """A file that a run made or changed. As a mapping, it is the item of `files` in the record's JSON."""

    __slots__ = ("_content", "_fields", "media_type", "path", "size")

    def __init__(self, fields: dict[str, Any], content: bytes) -> None:
        self._fields = fields
        self._content = content
        self.path: str = fields["path"]
        """Where it is, from the working folder."""
        self.size: int = fields["size"]
        self.media_type: str = fields["media_type"]

    @property
    def content(self) -> bytes:
        """Its bytes. Raises `LookupError` if the record was read from JSON, which only lists its files."""
        if self.size and not self._content:
            raise LookupError(f"the bytes of `{self.path}` are only in the record that the run itself returned")
        return self._content

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, OutputFile):
            return (self._fields, self._content) == (other._fields, other._content)
        return self._fields == other

    def __repr__(self) -> str:
        return f"<OutputFile {self.path}: {self.media_type}, {self.size} bytes>"
