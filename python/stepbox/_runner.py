"""Has the engine perform an operation, with one set of options."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Mapping
from queue import SimpleQueue
from typing import Any, TypeAlias

from . import _native
from ._background import background
from ._callbacks import Callbacks, logger
from ._errors import error_from
from ._json import loads
from ._options import normalised, settings_json
from ._protocol import Output, Request, typed
from ._record import Record

_KEPT_SETTINGS = 16
_IDLE_LINES = 32

# `tool` or `approval` with a name, JSON and a reply; `event` with JSON; `done` with success and an output.
_Message: TypeAlias = tuple[Any, ...]
# Is told of an operation that was cancelled and has yet to stop.
_OnCancel: TypeAlias = Callable[[_native.Task], object] | None


class _Outlet:
    """All that native code holds of Python. The garbage collector cannot see through native objects, so between runs
    this refers to nothing."""

    post: Callable[[_Message], object] | None = None

    def send(self, *message: object) -> None:
        if post := self.post:
            post(message)


class _Line:
    """Native options, and the way back from them. One run at a time has a line, so callbacks reach their own caller."""

    def __init__(
        self, engine: _native.Engine, servers: _native.Handle | None, settings: str, approves: bool, listens: bool
    ) -> None:
        self.outlet = _Outlet()
        tool, approval, event = (functools.partial(self.outlet.send, kind) for kind in ("tool", "approval", "event"))
        try:
            self.options = engine.options(
                settings, tool, approval if approves else None, event if listens else None, servers
            )
        except _native.Failure as failure:
            raise typed(failure) from None


class _Lines:
    """The lines for one set of settings. Runs without callbacks all share the first."""

    def __init__(
        self, engine: _native.Engine, servers: _native.Handle | None, settings: str, approves: bool, listens: bool
    ) -> None:
        self._make = functools.partial(_Line, engine, servers, settings, approves, listens)
        self.first = self._make()
        self.idle = deque([self.first], _IDLE_LINES)

    def take(self) -> _Line:
        try:
            return self.idle.pop()
        except IndexError:
            return self._make()


class Runner:
    def __init__(
        self,
        options: dict[str, Any],
        engine: _native.Engine,
        servers: _native.Handle | None = None,
        lines_for: Callable[..., _Lines] | None = None,
    ) -> None:
        """`options` are normalised. Runners that come from one another share `lines_for`."""
        self.options = options
        self.engine = engine
        self.servers = servers
        self._decode_bytes: bool | None = options.get("decode_bytes")
        self._lines_for = lines_for or functools.lru_cache(_KEPT_SETTINGS)(functools.partial(_Lines, engine, servers))
        approves, listens = options.get("approve") is not None, options.get("on_event") is not None
        self._lines = self._lines_for(settings_json(options), approves, listens)
        self._has_callbacks = approves or listens or bool(options.get("tools"))
        self.native = self._lines.first.options

    def changed(self, options: Mapping[str, Any]) -> Runner:
        if not options:
            return self
        return Runner(self.options | normalised(options), self.engine, self.servers, self._lines_for)

    def record(self, output: Output, decodes_bytes: bool = False) -> Record:
        """`decodes_bytes` holds unless the option `decode_bytes` is set."""
        text, tagged_result, contents, _ = output
        if self._decode_bytes is not None:
            decodes_bytes = self._decode_bytes
        return Record(text, tagged_result if decodes_bytes else None, contents)

    def call_now(self, request: Request) -> Output:
        """For the operations that neither wait nor read."""
        try:
            return self.engine.call_now(request)
        except _native.Failure as failure:
            raise typed(failure) from None

    def call(self, request: Request, on_cancel: _OnCancel = None) -> Output:
        if not self._has_callbacks:
            try:
                return self.engine.call(request, self.native)
            except _native.Failure as failure:
                raise typed(failure) from None
        # Native code would swallow a KeyboardInterrupt that struck in a callback, so it gets another thread.
        inbox: SimpleQueue[_Message] = SimpleQueue()
        with self._started(request, inbox.put, None, on_cancel) as callbacks:
            while (message := inbox.get())[0] != "done":
                if hearing := self._handle(message, callbacks):
                    heard = asyncio.run_coroutine_threadsafe(_heard(hearing), background().loop())
                    try:
                        heard.result()
                    finally:
                        heard.cancel()
        return _outcome(*message[1:])

    async def call_async(self, request: Request, on_cancel: _OnCancel = None) -> Output:
        loop = asyncio.get_running_loop()
        inbox: asyncio.Queue[_Message] = asyncio.Queue()

        def post(message: _Message) -> None:
            # The loop may have closed.
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(inbox.put_nowait, message)

        with self._started(request, post, loop, on_cancel) as callbacks:
            while (message := await inbox.get())[0] != "done":
                if hearing := self._handle(message, callbacks):
                    await _heard(hearing)
        return _outcome(*message[1:])

    @contextlib.contextmanager
    def _started(
        self,
        request: Request,
        post: Callable[[_Message], object],
        loop: asyncio.AbstractEventLoop | None,
        on_cancel: _OnCancel,
    ) -> Iterator[Callbacks]:
        line = self._lines.take() if self._has_callbacks else self._lines.first
        callbacks = Callbacks(self.options, loop)
        line.outlet.post = post
        task = self.engine.start(request, line.options, lambda *outcome: post(("done", *outcome)))
        try:
            yield callbacks
        finally:
            task.cancel()
            line.outlet.post = None
            callbacks.close()
            if on_cancel and not task.is_finished():
                on_cancel(task)
        # The line of a cancelled run is not used again, since that run may have a last call to make.
        if self._has_callbacks:
            self._lines.idle.append(line)

    def _handle(self, message: _Message, callbacks: Callbacks) -> Awaitable[object] | None:
        """Gives what an async `on_event` has still to do."""
        if message[0] != "event":
            callbacks.start(*message)
            return None
        try:
            result = self.options["on_event"](loads(message[1]))
        except Exception:
            logger.exception("`on_event` failed")
            return None
        return result if inspect.isawaitable(result) else None


async def _heard(hearing: Awaitable[object]) -> None:
    try:
        await hearing
    except Exception:
        logger.exception("`on_event` failed")


def _outcome(succeeded: bool, output: Output) -> Output:
    if not succeeded:
        raise error_from(loads(output[0]))
    return output
