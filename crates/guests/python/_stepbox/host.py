"""Requests and queries to the host."""

import json
from typing import Any

from _stepbox import abi, binary
from _stepbox.errors import StepError
from _stepbox.result import substitute, substitute_with_bytes


def start(request: dict[str, Any], body: bytes = b"") -> int:
    """Starts a request and returns its id, for `abi.wait` or `abi.CANCEL`."""
    stand_in = substitute_with_bytes if request["kind"] == "tool" else substitute
    head = json.dumps(request, default=stand_in, allow_nan=False).encode()
    if body:
        abi.call(abi.ATTACH, 0, 0, body)
    return abi.call(abi.START, 0, 0, head)


def take_answer() -> tuple[Any, bytes]:
    """The value and body of the answer that `abi.wait` has just delivered."""
    answer = json.loads(abi.ask(abi.ANSWER))
    if "error" in answer:
        error = answer["error"]
        raise StepError(error["kind"], error["name"], error["message"])
    return binary.revived(answer["ok"]) if "has_bytes" in answer else answer["ok"], abi.ask(abi.ANSWER_BODY)


def request_now(request: dict[str, Any], body: bytes = b"") -> tuple[Any, bytes]:
    """Makes a request. Nothing else runs until the answer is there."""
    abi.wait(start(request, body))
    return take_answer()


def query(question: dict[str, Any], attachment: bytes = b"") -> bytes:
    """Asks the host a pure question, and raises `ValueError` if it refuses."""
    abi.call(abi.ATTACH, 0, 0, attachment)
    reply = abi.ask(abi.QUERY, 0, 0, json.dumps(question).encode())
    if not isinstance(reply, bytes):
        raise ValueError(abi.ask(abi.ANSWER).decode())
    return reply
