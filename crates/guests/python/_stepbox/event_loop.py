"""The event loop: asyncio's own scheduling, with the host's timers and answers in place of a selector."""

import asyncio
import math
from collections.abc import Callable
from contextvars import Context
from typing import Any

from _stepbox import abi, waiting
from _stepbox.errors import StepError
from _stepbox.missing import refusal

# A simulated clock stops at a timer's nanosecond, which as a float may be just short of the due time.
CLOCK_RESOLUTION = 1e-6

NEEDS_SOCKETS = (
    "add_reader",
    "add_writer",
    "connect_accepted_socket",
    "create_connection",
    "create_datagram_endpoint",
    "create_server",
    "create_unix_connection",
    "create_unix_server",
    "getaddrinfo",
    "getnameinfo",
    "sock_accept",
    "sock_connect",
    "sock_recv",
    "sock_recv_into",
    "sock_sendall",
    "start_tls",
)
NEEDS_PROCESSES = ("connect_read_pipe", "connect_write_pipe", "subprocess_exec", "subprocess_shell")


class _HostSelector:
    def select(self, timeout: float | None) -> None:
        """Waits for one answer or for the timeout. With no timeout to wait out, takes all that have come."""
        if timeout is None:
            if not waiting.in_flight:
                message = "the step awaits something that nothing can settle: no timer or call is pending"
                raise StepError("exception", "Deadlock", message)
            waiting.deliver(abi.wait(0))
        elif timeout > 0 or waiting.in_flight:
            timer = waiting.start_timer(timeout)
            while (finished := abi.wait(0)) != timer:
                waiting.deliver(finished)
                if timeout > 0:
                    abi.call(abi.CANCEL, timer)
                    break


class EventLoop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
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
        return super().call_at(self._ties[when], callback, *args, context=context)

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        if "exception" in context:
            abi.call(abi.WARN, 0, 0, f"{context['message']}: {context['exception']!r}".encode(errors="replace"))
        super().default_exception_handler(context)

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        """Executors run their work inline, so there is no thread to join."""

    def _process_events(self, events: None) -> None:
        """The selector has delivered the answers already."""

    def _write_to_self(self) -> None:
        """No other thread can need to wake the loop."""


for _name in NEEDS_SOCKETS:
    setattr(EventLoop, _name, refusal(f"a socket (asyncio's {_name})", "for HTTP use httpx.AsyncClient"))
for _name in NEEDS_PROCESSES:
    setattr(EventLoop, _name, refusal(f"a subprocess (asyncio's {_name})"))
