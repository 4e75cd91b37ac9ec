"""Stand-ins for what the operating system would provide. Each fails with the name of what is missing."""

from collections.abc import Callable
from typing import NoReturn

from _stepbox.errors import StepError, unsupported


class UnsupportedOperation(StepError, OSError):
    """An `OSError` too, which is what libraries expect when they probe for a socket or a program."""


def refusal(what: str, advice: str = "") -> Callable[..., NoReturn]:
    """A function or method that fails as `unsupported`, whatever it is given."""

    def refuse(*_arguments: object, **_keywords: object) -> NoReturn:
        error = unsupported(what)
        raise UnsupportedOperation(error.kind, error.name, f"{error}; {advice}" if advice else str(error))

    return refuse
