"""Requests that are in flight while the step does something else."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from _stepbox import abi, host
from _stepbox.errors import StepError

if TYPE_CHECKING:
    from asyncio import Future

# By request id. All event loops share it, because the host delivers whichever answer comes first.
in_flight: dict[int, Future[tuple[Any, bytes]]] = {}
# By id, what takes the answer to a socket's request or timer. Any wait may be the one that it comes to.
handlers: dict[int, Callable[[], None]] = {}


def start_timer(seconds: float) -> int:
    return abi.call(abi.TIMER, round(seconds * 1e9))


def deliver(request_id: int) -> None:
    """Hands the answer that `abi.wait` has just returned to the socket or task that awaits it."""
    if handler := handlers.pop(request_id, None):
        handler()
        return
    future = in_flight.pop(request_id, None)
    if future is None or future.done() or future.get_loop().is_closed():
        return
    try:
        future.set_result(host.take_answer())
    except StepError as error:
        future.set_exception(error)


async def request(message: dict[str, Any], body: bytes = b"") -> tuple[Any, bytes]:
    """Makes a request while other tasks run. Cancelling the task abandons the request."""
    import asyncio

    future = asyncio.get_running_loop().create_future()
    request_id = host.start(message, body)
    in_flight[request_id] = future
    try:
        answer: tuple[Any, bytes] = await future
    finally:
        if in_flight.pop(request_id, None) is not None:
            abi.call(abi.CANCEL, request_id)
    return answer


def request_within(seconds: float, message: dict[str, Any]) -> tuple[Any, bytes]:
    """As `host.request_now`, but abandons the request and raises `TimeoutError` after `seconds`."""
    request_id, timer = host.start(message), start_timer(seconds)
    while (finished := abi.wait(0)) not in (request_id, timer):
        deliver(finished)
    if finished == timer:
        abi.call(abi.CANCEL, request_id)
        raise TimeoutError(f"there was no answer within {seconds:g} seconds")
    abi.call(abi.CANCEL, timer)
    return host.take_answer()
