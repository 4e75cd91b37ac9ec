"""The event loop: asyncio's own scheduling, with the host's timers and answers behind its selector."""

import asyncio
import math
import selectors
from collections.abc import Callable
from contextvars import Context
from typing import Any

from _stepbox import abi, waiting
from _stepbox.errors import StepError
from _stepbox.missing import refusal
from _stepbox.net.event_loop import SocketLoop, ready_keys

# A simulated clock stops at a timer's nanosecond, which as a float may be just short of the due time.
CLOCK_RESOLUTION = 1e-6

REFUSED = {
    "listening": ("connect_accepted_socket", "create_server", "sock_accept"),
    "UDP": ("create_datagram_endpoint",),
    "a Unix socket": ("create_unix_connection", "create_unix_server"),
    "looking up a name": ("getnameinfo",),
    "a subprocess": ("connect_read_pipe", "connect_write_pipe", "subprocess_exec", "subprocess_shell"),
}


class _HostSelector:
    # Made on first use, since most loops have no socket.
    _registry: selectors.BaseSelector | None = None

    def __getattr__(self, name: str) -> Any:
        """The methods that register sockets are those of any selector."""
        self._registry = self._registry or selectors.SelectSelector()
        return vars(self).setdefault(name, getattr(self._registry, name))

    def select(self, timeout: float | None) -> list[tuple[selectors.SelectorKey, int]]:
        if self._registry is None:
            self._wait(timeout)
            return []
        keys = list(self._registry.get_map().values())
        self._wait(0 if ready_keys(keys) else timeout)
        return ready_keys(keys)

    def _wait(self, timeout: float | None) -> None:
        """Waits for one answer or for the timeout. With no timeout to wait out, takes all that have come."""
        if timeout is None:
            if not waiting.in_flight and not waiting.handlers:
                message = "the step awaits something that nothing can settle: no timer or call is pending"
                raise StepError("exception", "Deadlock", message)
            waiting.deliver(abi.wait(0))
        elif timeout > 0 or waiting.in_flight or waiting.handlers:
            timer = waiting.start_timer(timeout)
            while (finished := abi.wait(0)) != timer:
                waiting.deliver(finished)
                if timeout > 0:
                    abi.call(abi.CANCEL, timer)
                    break


class EventLoop(SocketLoop):
    # A selector's loop would also open and close a pair of sockets, by which other threads wake it.
    close = asyncio.BaseEventLoop.close

    def __init__(self) -> None:
        asyncio.BaseEventLoop.__init__(self)
        self._selector = _HostSelector()
        self._clock_resolution = CLOCK_RESOLUTION
        # For each due time asked for at `_ties_time`, the last one given out.
        self._ties: dict[float, float] = {}
        self._ties_time = 0.0

    def call_at[*Arguments](
        self, when: float, callback: Callable[[*Arguments], object], *args: *Arguments, context: Context | None = None
    ) -> asyncio.TimerHandle:
        """Keeps equal timers in order. They are common on a simulated clock, and asyncio's heap would shuffle them."""
        if (now := self.time()) != self._ties_time:
            self._ties, self._ties_time = {}, now
        self._ties[when] = math.nextafter(self._ties[when], math.inf) if when in self._ties else when
        return asyncio.BaseEventLoop.call_at(self, self._ties[when], callback, *args, context=context)

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        if "exception" in context:
            abi.call(abi.WARN, 0, 0, f"{context['message']}: {context['exception']!r}".encode(errors="replace"))
        super().default_exception_handler(context)

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        """Executors run their work inline, so there is no thread to join."""

    def _write_to_self(self) -> None:
        """No other thread can need to wake the loop."""


for _what, _names in REFUSED.items():
    for _name in _names:
        setattr(EventLoop, _name, refusal(f"{_what} (asyncio's {_name})"))
