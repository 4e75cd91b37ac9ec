"""Runs the tools and the approval callback of one run."""

import asyncio
import contextvars
import inspect
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from ._background import background
from ._json import dumps_tagged, loads
from ._native import Reply
from ._options import Question
from ._tool import Tool

logger = logging.getLogger("stepbox")


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


class _Call(ABC):
    def __init__(self, function: Callable[..., object], json: str, reply: Reply) -> None:
        self.function, self.json, self.reply = function, json, reply

    @abstractmethod
    def begin(self) -> object: ...

    @abstractmethod
    def succeed(self, result: object) -> None: ...

    @abstractmethod
    def fail(self, error: BaseException) -> None: ...


class _ToolCall(_Call):
    def __init__(self, tool: Tool, decode_bytes: bool, json: str, reply: Reply) -> None:
        super().__init__(tool.function, json, reply)
        self._tool = tool
        self._decode_bytes = decode_bytes

    def begin(self) -> object:
        return self.function(**self._tool._arguments(self.json, self._decode_bytes))

    def succeed(self, result: object) -> None:
        self.reply.send(True, dumps_tagged(result))

    def fail(self, error: BaseException) -> None:
        logger.debug("a tool failed", exc_info=error)
        self.reply.send(False, _printable(f"{type(error).__name__}: {error}"))


class _Approval(_Call):
    def begin(self) -> object:
        fields = loads(self.json)
        return self.function(Question(fields["kind"], fields["name"], fields["args"], fields["code"]))

    def succeed(self, result: object) -> None:
        if not (result is None or isinstance(result, bool | str | Mapping)):
            raise TypeError(f"`approve` returns a bool, a reason or new arguments, not {type(result).__name__}")
        self.reply.send(True, dumps_tagged("the approver said no" if result is False else result))

    def fail(self, error: BaseException) -> None:
        logger.error("`approve` failed, which counts as a denial", exc_info=error)
        self.reply.send(False, "the approval failed")


class Callbacks:
    """Made on the caller's thread or task, whose context variables the callbacks see."""

    def __init__(self, options: Mapping[str, Any], loop: asyncio.AbstractEventLoop | None) -> None:
        self._options, self._loop = options, loop
        self._context = contextvars.copy_context()
        self._awaited: set[Future[None]] = set()
        self._is_over = False

    def start(self, kind: str, name: str, json: str, reply: Reply) -> None:
        """Starts a `tool` or an `approval`, and returns at once."""
        call: _Call
        if kind == "tool":
            call = _ToolCall(self._options["tools"][name], bool(self._options.get("decode_bytes")), json, reply)
        else:
            call = _Approval(self._options["approve"], json, reply)
        context = self._context.copy()
        if inspect.iscoroutinefunction(call.function):
            context.run(self._call_async, call, call.begin)
        else:
            background().submit(lambda: context.run(self._call_plain, call))

    def close(self) -> None:
        """Cancels the async callbacks that are under way, and drops the plain ones that have not begun."""
        self._is_over = True
        for future in self._awaited.copy():
            future.cancel()

    def _call_plain(self, call: _Call) -> None:
        if self._is_over or call.reply.is_abandoned():
            return
        try:
            result = call.begin()
            if inspect.isawaitable(result):
                self._call_async(call, lambda: result)
            else:
                call.succeed(result)
        except BaseException as error:
            call.fail(error)

    def _call_async(self, call: _Call, begin: Callable[[], Any]) -> None:
        async def finish() -> None:
            try:
                if not call.reply.is_abandoned():
                    call.succeed(await begin())
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                call.fail(error)

        future = asyncio.run_coroutine_threadsafe(finish(), self._loop or background().loop())
        self._awaited.add(future)
        future.add_done_callback(self._awaited.discard)
        if self._is_over:
            future.cancel()
