"""The keywords of a batch, and its summary."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

from ._errors import BadArgsError, StepboxError, error_from
from ._json import dump_call
from ._options import Options, listed, texts

FilePath: TypeAlias = str | os.PathLike[str]


class BatchOptions(Options, total=False):
    """The keywords of `Target.batch`. Those of `Options` hold for each row."""

    # Reading.
    sheet: str | None
    map: Mapping[str, str] | None
    encoding: str | None
    decimal_comma: bool
    decimal_point: bool
    date_format: str | None
    limit: int | None

    # Running.
    args: Mapping[str, Any] | None
    jobs: int | None
    retries: int
    rate: float | None
    keep_going: bool
    step: str | None
    flow_input: Mapping[str, Any] | None
    results: Mapping[str, Any] | None

    # Writing.
    keep: Sequence[str] | None
    logs: bool
    resume: bool
    retry_failed: bool
    force: bool


@dataclass(frozen=True)
class BatchSummary:
    """How a batch went. The outcome of each row is in the output file."""

    rows: int
    ok: int
    failed: int
    errors: dict[str, int]
    """How many rows failed, by the kind of their error."""
    resumed: int
    """How many of the rows were in the output already."""
    retries: int
    rows_per_s: float
    p50_us: int
    """With `p90_us` and `p99_us`, the percentiles of a row's time in the sandbox."""
    p90_us: int
    p99_us: int
    fuel: int
    notes: list[str]
    """What looks wrong but failed no row, such as a column that no parameter takes."""
    stopped: StepboxError | None
    """The fault of set-up that stopped the batch early, as an exception that has not been raised."""


def summary_from(given: dict[str, Any]) -> BatchSummary:
    stopped = given.get("stopped")
    values: dict[str, Any] = given | {"stopped": None if stopped is None else error_from(stopped)}
    return BatchSummary(**{field.name: values[field.name] for field in fields(BatchSummary)})


_KEYWORDS = [name for name in BatchOptions.__annotations__ if name not in Options.__annotations__]
_TEXTS = ("sheet", "encoding", "date_format", "step")
_COUNTS = ("limit", "jobs", "retries")
_DICTS = ("map", "args", "flow_input", "results")


def _wrong_type(name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"`{name}` takes {expected}, not {type(value).__name__}")


def _checked(name: str, value: object) -> object:
    """Checks the type. The native module checks the value."""
    if name == "keep":
        return texts(name, listed(name, value))
    if name in _TEXTS:
        if not isinstance(value, str):
            raise _wrong_type(name, "text", value)
    elif name in _COUNTS:
        if isinstance(value, bool) or not isinstance(value, int):
            raise _wrong_type(name, "an int", value)
    elif name in _DICTS:
        if not isinstance(value, Mapping):
            raise _wrong_type(name, "a dict", value)
        if name == "map":
            texts(name, [*value, *value.values()])
    elif name == "rate":
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise _wrong_type(name, "a number", value)
        if not math.isfinite(value):
            raise BadArgsError(f"`rate` cannot be {value}; leave it out for no limit")
    elif not isinstance(value, bool):
        raise _wrong_type(name, "a bool", value)
    return value


def _absolute(name: str, path: object) -> str:
    """The current folder may change, and `-` must not mean a standard stream of the program."""
    if not isinstance(path, str | os.PathLike):
        raise _wrong_type(name, "a path", path)
    return os.path.abspath(os.fsdecode(path))


def split_keywords(
    input: FilePath, output: FilePath, keywords: Mapping[str, Any], tags_bytes: bool
) -> tuple[str, dict[str, Any]]:
    """`Payload` of `bindings/src/batch.rs` as JSON, and the keywords that are `Options`."""
    payload: dict[str, object] = {"input": _absolute("input", input), "output": _absolute("output", output)}
    options = {}
    for name, value in keywords.items():
        if name in Options.__annotations__:
            options[name] = value
        elif name not in _KEYWORDS:
            raise TypeError(f"there is no option `{name}`; a batch has those of a run, and {', '.join(_KEYWORDS)}")
        elif value is not None:
            payload[name] = _checked(name, value)
    return dump_call(payload, tags_bytes)[0], options
