"""The rest of an HTTP response whose body had not ended when the host delivered its head."""

import contextlib
import gc
from typing import Any

from _stepbox import cleanup, host, waiting
from _stepbox.errors import StepError
from _stepbox.net import deadline

_ended_turns = 0


def _end_turn() -> None:
    """The host is about to close all responses, and will give their numbers to others."""
    global _ended_turns
    _ended_turns += 1
    gc.callbacks.remove(deadline.note_collection)


def _cut_off(message: str) -> StepError:
    return StepError("exception", "ResponseError", message)


class OpenResponse:
    def __init__(self, number: int) -> None:
        if _end_turn not in cleanup.pending:
            cleanup.pending.append(_end_turn)
            gc.callbacks.append(deadline.note_collection)
        self._number = number
        self._turn = _ended_turns
        self._has_ended = False
        self._is_closed = False

    def read(self) -> bytes:
        """The next piece, which is empty only at the end."""
        piece = b""
        while not piece and not self._has_ended:
            piece = self._take(*host.request_now(self._read_request()))
        return piece

    async def read_async(self) -> bytes:
        piece = b""
        try:
            while not piece and not self._has_ended:
                piece = self._take(*await waiting.request(self._read_request()))
        except BaseException:
            # A cancelled read may have lost a piece.
            self.close()
            raise
        return piece

    def close(self) -> None:
        """In a garbage collection no request can start, and the connection then ends with the step."""
        is_open = not (self._has_ended or self._is_closed) and self._turn == _ended_turns
        self._is_closed = True
        if is_open and not deadline.is_collecting:
            # It fails only when the traffic is used up.
            with contextlib.suppress(StepError):
                host.request_now({"kind": "http_close", "response": self._number})

    def _read_request(self) -> dict[str, Any]:
        if self._turn != _ended_turns:
            raise _cut_off("the response was still arriving when its turn ended; read it in the same turn")
        if self._is_closed:
            raise _cut_off("the response is closed")
        return {"kind": "http_read", "response": self._number}

    def _take(self, answer: dict[str, bool], piece: bytes) -> bytes:
        self._has_ended = answer["done"]
        return piece
