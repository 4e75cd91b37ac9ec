"""An exception for each kind of error."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from ._record import Record


class StepboxError(Exception):
    """The base of all of these. Its attributes are those of `error` in a record."""

    kind: ClassVar[str] = "host"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
        self.name = type(self).__name__
        """The class of the step's own exception, or a name for the kind."""
        self.stack: str | None = None
        self.step_id: str | None = None
        self.extra: dict[str, Any] | None = None
        """Further properties of the step's own exception."""
        self.fix: dict[str, Any] | None = None
        """What would mend it, such as `{"action": "allow_net", "host": "example.com"}`."""
        self.record: Record | None = None
        """The run that ended so, if one began."""

    def __str__(self) -> str:
        place = f"step {self.step_id}: " if self.step_id else ""
        return f"{place}{self.name}: {self.message}" if self.kind == "exception" else place + self.message


class StepError(StepboxError):
    """The step threw, trapped or exited with a failure."""

    kind = "exception"


class StepSyntaxError(StepboxError):
    """The source cannot be parsed."""

    kind = "syntax"


class FuelError(StepboxError):
    """The step used all of its fuel."""

    kind = "fuel"


class StepTimeoutError(StepboxError):
    """The step ran past its deadline."""

    kind = "timeout"


class StepMemoryError(StepboxError):
    """The step needed more memory than it may have."""

    kind = "memory"


class StackError(StepboxError):
    """The step recursed too deeply."""

    kind = "stack"


class ResultSizeError(StepboxError):
    """The result is larger than allowed."""

    kind = "result_size"


class BadResultError(StepboxError):
    """The result cannot be written as JSON."""

    kind = "bad_result"


class BadArgsError(StepboxError):
    """The arguments do not fit the step, or an option, a path or an answer is wrong."""

    kind = "bad_args"


class DeniedError(StepboxError):
    """The step reached for something that was not granted, or was not approved."""

    kind = "denied"


class UnsupportedError(StepboxError):
    """The step needs a language or feature that stepbox does not have."""

    kind = "unsupported"


class RunCancelledError(StepboxError):
    """The stored run was cancelled."""

    kind = "cancelled"


class BusyError(StepboxError):
    """There was no room for another sandbox."""

    kind = "busy"


class FlowError(StepboxError):
    """The flow itself failed: an early stop, a refused approval or a strict check."""

    kind = "flow"


class HostError(StepboxError):
    """A fault of stepbox or of the machine, not of the step."""

    kind = "host"


class WaitingError(StepboxError):
    """`Record.unwrap` was called on a run that waits, and so has no result yet."""

    kind = "waiting"


_BY_KIND = {error.kind: error for error in StepboxError.__subclasses__()}


def error_from(fields: dict[str, Any], record: Record | None = None) -> StepboxError:
    """The exception for `error` of a record."""
    error = _BY_KIND.get(fields["kind"], StepboxError)(fields["message"])
    error.name, error.stack, error.step_id = fields["name"], fields["stack"], fields["step_id"]
    error.extra, error.fix, error.record = fields.get("extra"), fields.get("fix"), record
    return error
