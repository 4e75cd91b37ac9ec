"""Work that must be done before a run or a session's turn ends."""

from _collections_abc import Callable

# Each is called once, whether or not the step has failed.
pending: list[Callable[[], None]] = []
