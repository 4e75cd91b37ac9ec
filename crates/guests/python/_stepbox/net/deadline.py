"""Blocking waits, during which the answers for other sockets and for tasks are still delivered."""

from collections.abc import Callable
from typing import Self

from _stepbox import abi, waiting
from _stepbox.errors import StepError

# Longer than any run, and short enough for the host's timers.
_MAX_SECONDS = 2**31

# A collection can run a finalizer between the two halves of a host call, and drivers close their sockets in those.
is_collecting = False


def note_collection(phase: str, _details: object) -> None:
    global is_collecting
    is_collecting = phase == "start"


class Deadline:
    """The timeout of one operation. It is a timer and reads no clock, so that a replay sees it pass at the same point.

    With zero seconds, it takes the answers that have come and waits for none.
    """

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._timer = 0
        self._has_passed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._timer in waiting.handlers:
            del waiting.handlers[self._timer]
            abi.call(abi.CANCEL, self._timer)

    def wait_for(self, is_ready: Callable[[], object]) -> bool:
        """Says whether it became ready in time."""
        while not is_ready():
            if self._has_passed or is_collecting:
                return False
            if self._seconds is not None and not self._timer:
                self._timer = waiting.start_timer(min(self._seconds, _MAX_SECONDS))
                waiting.handlers[self._timer] = self._pass
            if not waiting.handlers:
                raise StepError(
                    "exception", "Deadlock", "the step waits with no timeout for something that cannot come"
                )
            # A wait for one answer takes no room in the recording of their order.
            finished = abi.wait(next(iter(waiting.handlers)) if len(waiting.handlers) == 1 else 0)
            waiting.deliver(finished)
        return True

    def _pass(self) -> None:
        self._has_passed = True


def wait_for(is_ready: Callable[[], object], seconds: float | None) -> bool:
    with Deadline(seconds) as deadline:
        return deadline.wait_for(is_ready)
