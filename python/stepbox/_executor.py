"""The machinery that sandboxes share."""

import os
from datetime import timedelta

from . import _native
from ._json import dumps
from ._options import amount
from ._protocol import typed


class Executor:
    """Slots, memory, a cache and room for sessions, which the sandboxes that are given it share.

    Sandboxes without one share the process's own. An amount is a number of units, seconds or bytes, or text such as
    `"200ms"` and `"64MiB"`. `None` leaves a setting at its default.

    Args:
        slots: How many WebAssembly instances may exist at once.
        queue_timeout: How long a run waits for a slot or a processor before it fails with `BusyError`.
        total_memory: What all runs may hold together beyond 32 MiB each.
        cache_dir: Where compiled code is kept.
        cache_size: What that folder may hold.
        state_dir: Where runs are stored.
        max_sessions: How many sessions may be open.
        session_memory: What all sessions may hold together.
        session_idle_timeout: How long a session lasts without a turn.
    """

    def __init__(
        self,
        *,
        slots: int | None = None,
        queue_timeout: float | str | timedelta | None = None,
        total_memory: int | str | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_size: int | str | None = None,
        state_dir: str | os.PathLike[str] | None = None,
        max_sessions: int | None = None,
        session_memory: int | str | None = None,
        session_idle_timeout: float | str | timedelta | None = None,
    ) -> None:
        amounts = {
            "slots": slots,
            "queue_timeout": queue_timeout,
            "total_memory": total_memory,
            "cache_size": cache_size,
            "max_sessions": max_sessions,
            "session_memory": session_memory,
            "session_idle_timeout": session_idle_timeout,
        }
        folders = {"cache_dir": cache_dir, "state_dir": state_dir}
        settings = {name: amount(value) for name, value in amounts.items() if value is not None}
        settings |= {name: os.fspath(folder) for name, folder in folders.items() if folder is not None}
        try:
            self._engine = _native.Engine(dumps(settings))
        except _native.Failure as failure:
            raise typed(failure) from None
