"""What a run did."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import Any, Generic, Literal, TypeVar

from . import _native
from ._errors import StepboxError, WaitingError, error_from
from ._files import OutputFile
from ._json import dumps, loads, loads_tagged

_T = TypeVar("_T")


class _Field(Generic[_T]):
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, record: Record | None, owner: type) -> _T:
        value: _T = self if record is None else record._parsed()[self._name]  # type: ignore[assignment]
        return value


class Record:
    """The account of one run, with the fields that `stepbox run --json` prints. It is parsed when first read."""

    __slots__ = ("_contents", "_fields", "_tagged_result", "_text")

    status = _Field[Literal["ok", "failed", "skipped", "waiting"]]()
    result = _Field[Any]()
    logs = _Field[str]()
    logs_truncated = _Field[bool]()
    warnings = _Field[list[dict[str, Any]]]()
    usage = _Field[dict[str, int]]()
    calls = _Field[list[dict[str, Any]]]()
    calls_truncated = _Field[bool]()
    steps = _Field[list[dict[str, Any]]]()
    steps_truncated = _Field[bool]()
    run_id = _Field[str | None]()

    def __init__(self, text: str, tagged_result: str | None = None, contents: Sequence[bytes] = ()) -> None:
        """Takes the record as JSON text, and what that cannot hold: a result with bytes, and the files' contents."""
        self._text = text
        self._tagged_result = tagged_result
        self._contents = contents
        self._fields: dict[str, Any] | None = None

    def _parsed(self) -> dict[str, Any]:
        if self._fields is None:
            fields = loads(self._text)
            if self._tagged_result is not None:
                fields["result"] = loads_tagged(self._tagged_result)
            self._fields = fields
        return self._fields

    @property
    def error(self) -> StepboxError | None:
        """Why the run failed, as an exception that has not been raised."""
        fields = self._parsed()["error"]
        return None if fields is None else error_from(fields, self)

    @property
    def arguments(self) -> list[dict[str, Any]]:
        """The `name`, `value` and `source` of each argument of a step that was run alone."""
        return list(self._parsed().get("arguments", ()))

    @property
    def test(self) -> bool:
        """Whether it was a test run."""
        return bool(self._parsed().get("test"))

    @property
    def undone(self) -> bool:
        """Whether it was a session's turn that met a limit or was cancelled, and so left the session unchanged."""
        return bool(self._parsed().get("undone"))

    @property
    def files(self) -> list[OutputFile]:
        """What the run made or changed in its working folder."""
        listed = self._parsed().get("files", ())
        contents = self._contents or [b""] * len(listed)
        return [OutputFile(fields, content) for fields, content in zip(listed, contents, strict=True)]

    def file(self, path: str) -> OutputFile:
        """The item of `files` with this path. Raises `KeyError` if there is none."""
        files = {file.path: file for file in self.files}
        if path not in files:
            raise KeyError(f"the run made or changed no file `{path}`; its files are {reprlib.repr(list(files))}")
        return files[path]

    def unwrap(self) -> Any:
        """The result. Raises the error of a failed run, and `WaitingError` for one that waits."""
        fields = self._parsed()
        if fields["error"] is not None:
            raise error_from(fields["error"], self)
        if fields["status"] == "waiting":
            waiting = WaitingError(f"the run {self.run_id} waits for an answer or a time, and has no result yet")
            waiting.record = self
            raise waiting
        return fields["result"]

    def to_json(self) -> str:
        """The record as JSON text."""
        return self._text

    def to_model_text(self) -> str:
        """The outcome as text for a model: cut to size, with what the step wrote labelled as data."""
        return _native.model_text(self._text)

    def __reduce__(self) -> tuple[type[Record], tuple[str, str | None, Sequence[bytes]]]:
        return Record, (self._text, self._tagged_result, self._contents)

    def __repr__(self) -> str:
        error = self.error
        return f"<Record {self.status}: {reprlib.repr(self.result) if error is None else str(error)[:200]}>"


def failed_record(error: StepboxError) -> Record:
    """The record of a run that failed before it began."""
    fields: dict[str, object] = {
        "status": "failed",
        "result": None,
        "error": {name: getattr(error, name) for name in ("kind", "name", "message", "stack", "step_id")},
        "logs": "",
        "logs_truncated": False,
        "warnings": [],
        "usage": {"fuel": 0, "peak_memory_bytes": 0, "duration_us": 0, "queued_us": 0},
        "calls": [],
        "calls_truncated": False,
        "steps": [],
        "steps_truncated": False,
        "files": [],
        "run_id": None,
    }
    return Record(dumps(fields))
