"""Errors that carry a kind, and the report of one that ends the step."""

import json
import traceback
from collections.abc import Iterator

from _stepbox import import_errors, importer

MAX_TEXT = 65536


class StepError(Exception):
    """An error from the host or the runtime. Uncaught, it fails the step with its `kind`."""

    def __init__(self, kind: str, name: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.name = name


def unsupported(what: str) -> StepError:
    return StepError("unsupported", "Unsupported", f"{what} is not available in stepbox")


def _chain(error: BaseException) -> Iterator[BaseException]:
    seen: set[int] = set()
    current: BaseException | None = error
    while current is not None and id(current) not in seen:
        seen.add(id(current))
        yield current
        current = current.__cause__ or current.__context__


def classify(error: BaseException) -> tuple[str, str]:
    """The kind and message of a failure. What a library wraps in its own error still counts."""
    message = str(error)
    if isinstance(error, RecursionError):
        return "stack", message
    if isinstance(error, MemoryError):
        return "syntax" if message.startswith("Parser stack overflowed") else "memory", message
    if isinstance(error, SystemExit):
        return "exception", f"the step called sys.exit({error.code!r}) instead of returning"
    for cause in _chain(error):
        if isinstance(cause, StepError) and (cause is error or cause.kind in ("denied", "unsupported")):
            return cause.kind, message if str(cause) in message else f"{message} ({cause})"
    if explained := import_errors.explain(list(_chain(error))):
        return explained
    if function := import_errors.system_function(error):
        return "unsupported", str(unsupported(function))
    # Some packages, such as polars, pass over their failed import, and then miss the names that it would have given.
    if isinstance(error, NameError) and (package := import_errors.package_without_its_native_code(error)):
        return "unsupported", f"{message}, as a part of {package} is missing: {import_errors.FOREIGN}"
    if "'coroutine' object" in message and isinstance(error, TypeError | AttributeError):
        return "exception", f"{message}; put `await` before the call that gave it"
    if message == "no running event loop" and isinstance(error, RuntimeError):
        return "exception", f"{message}; do this in an `async def`, or in a snippet that has `await` at its top level"
    return "exception", message


def _is_ours(file: str) -> bool:
    return file.startswith((importer.RUNTIME, "<frozen importlib"))


def _is_internal(error: BaseException | None) -> bool:
    """Whether `error` is one of ours that was wrapped before any other code saw it."""
    if not isinstance(error, StepError):
        return False
    return all(_is_ours(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(error.__traceback__))


def _own_traceback(error: BaseException) -> str:
    """The traceback from the step's first frame on, without the runtime's frames and classes."""
    summary = traceback.TracebackException.from_exception(error, limit=-200)
    pending: list[tuple[traceback.TracebackException | None, BaseException | None]] = [(summary, error)]
    while pending:
        current, raised = pending.pop()
        if current is None or raised is None:
            continue
        frames = [frame for frame in current.stack if not _is_ours(frame.filename)]
        while frames and frames[0].filename.startswith(f"{importer.LIBRARY}/asyncio/"):
            del frames[0]
        current.stack[:] = frames
        if isinstance(raised, StepError) and type(raised).__module__.startswith("_stepbox."):
            vars(current).update(exc_type_module="builtins", exc_type_qualname=raised.name)
        if _is_internal(raised.__cause__):
            current.__cause__ = None
        if _is_internal(raised.__context__):
            current.__context__ = None
        pending += [(current.__cause__, raised.__cause__), (current.__context__, raised.__context__)]
        if isinstance(raised, BaseExceptionGroup):
            pending += zip(current.exceptions or (), raised.exceptions, strict=False)
    return "".join(summary.format()).rstrip()


def current_stack() -> bytes:
    """The step's frames that are under way."""
    frames = [frame for frame in traceback.extract_stack(limit=50) if not _is_ours(frame.filename)]
    while frames and frames[-1].filename.startswith(f"{importer.LIBRARY}/asyncio/"):
        del frames[-1]
    lines = "".join(traceback.format_list(frames[-10:])).rstrip()
    return f"It was here (most recent call last):\n{lines}".encode(errors="replace") if lines else b""


def _text(text: str) -> str:
    return text[: MAX_TEXT + 1].encode(errors="replace").decode()


def _extra(error: BaseException) -> object:
    attributes = {name: value for name, value in vars(error).items() if not name.startswith("_")}
    try:
        text = json.dumps(attributes, default=str, allow_nan=False, ensure_ascii=False).encode()
    except Exception:
        return None
    return json.loads(text) if attributes and len(text) <= MAX_TEXT and not isinstance(error, StepError) else None


def report(error: BaseException, kind: str | None = None) -> bytes:
    """The JSON that the host ABI's `fail` takes."""
    name = error.name if isinstance(error, StepError) else type(error).__name__
    try:
        found_kind, message = classify(error)
        stack = None if found_kind in ("bad_args", "bad_result") else _text(_own_traceback(error)[-MAX_TEXT:])
        details = {"kind": kind or found_kind, "message": _text(message), "stack": stack, "extra": _extra(error)}
        details["lacks_package"] = message.endswith(import_errors.NOT_INSTALLED)
    except Exception:
        details = {"kind": "exception", "message": "the step raised an exception that cannot be shown"}
    return json.dumps({"name": _text(name), **details}).encode()
