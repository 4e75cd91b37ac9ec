"""Closes the databases that a run leaves open. A lock is a folder here, which would outlast the run in a mount."""

import gc
import sys
from contextlib import suppress
from sqlite3 import Connection, Cursor, Error
from typing import Any

from _stepbox import abi, cleanup


def _close_databases() -> None:
    is_session = "_stepbox.session" in sys.modules
    if is_session or not abi.call(abi.OPEN_FOR_WRITING):
        return
    objects = gc.get_objects()
    # A connection keeps its lock for as long as one of its cursors has rows left.
    for kind in (Cursor, Connection):
        for found in objects:
            if issubclass(type(found), kind):
                with suppress(Error):
                    kind.close(found)


def apply(module: Any) -> None:
    cleanup.pending.append(_close_databases)
