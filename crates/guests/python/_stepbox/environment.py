"""`os.environ`, which asks the host only when a step looks."""

import json
import os
import re
from functools import cached_property

from _stepbox import abi
from _stepbox.errors import unsupported

# While the step is prepared, the variables that were looked for and taken to be unset.
unset_variables: set[str] | None = set()


def _require_utc(zone: str) -> None:
    """Local time is always UTC, so any other `TZ` would give wrong times in silence."""
    if not re.fullmatch(r"(:?(Etc/)?(UTC|GMT)0?)?", zone):
        raise unsupported(f"a local time zone other than UTC (TZ={zone})")


class _Environment(os._Environ[str]):
    @cached_property
    def _data(self) -> dict[bytes, bytes]:
        variables: dict[str, str] = json.loads(abi.ask(abi.ENVIRONMENT))
        return {os.fsencode(name): os.fsencode(value) for name, value in variables.items()}

    def __getitem__(self, name: str) -> str:
        if unset_variables is None or "_data" in vars(self):
            return super().__getitem__(name)
        unset_variables.add(name)
        raise KeyError(name)

    def __setitem__(self, name: str, value: str) -> None:
        if name == "TZ":
            _require_utc(value)
        super().__setitem__(name, value)


def is_preparing() -> bool:
    return unset_variables is not None


def install() -> None:
    os.environ.clear()
    os.environ.__class__ = _Environment
    forget()
    del os.environb, os.getenvb
    os.supports_bytes_environ = False
    vars(os)["__all__"] = [name for name in os.__all__ if hasattr(os, name)]


def forget() -> None:
    """Drops what was loaded while preparing, so that a run loads its own."""
    vars(os.environ).pop("_data", None)
