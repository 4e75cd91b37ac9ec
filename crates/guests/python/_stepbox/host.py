"""Requests and queries to the host."""

import json
from typing import Any

from _stepbox import door
from _stepbox.errors import StepError


def start(request: dict[str, Any], body: bytes = b"") -> int:
    """Starts a request and returns its id, for `door.wait` or `door.CANCEL`."""
    head = json.dumps(request, default=str, allow_nan=False).encode()
    if body:
        door.call(door.ATTACH, 0, 0, body)
    return door.call(door.START, 0, 0, head)


def take_answer() -> tuple[Any, bytes]:
    """The value and body of the answer that `door.wait` has just delivered."""
    answer = json.loads(door.ask(door.ANSWER))
    if "error" in answer:
        error = answer["error"]
        raise StepError(error["kind"], error["name"], error["message"])
    return answer["ok"], door.ask(door.ANSWER_BODY)


def request_now(request: dict[str, Any], body: bytes = b"") -> tuple[Any, bytes]:
    """Makes a request. Nothing else runs until the answer is there."""
    door.wait(start(request, body))
    return take_answer()


def query(question: dict[str, Any], attachment: bytes = b"") -> bytes:
    """Asks the host a pure question, and raises `ValueError` if it refuses."""
    door.call(door.ATTACH, 0, 0, attachment)
    reply = door.ask(door.QUERY, 0, 0, json.dumps(question).encode())
    if not isinstance(reply, bytes):
        raise ValueError(door.ask(door.ANSWER).decode())
    return reply
