"""`os.environ`, which asks the host only when a step looks."""

import json
import os
import re
from functools import cached_property

from _stepbox import abi
from _stepbox.errors import unsupported

# What a process has unless it is given others.
DEFAULTS = {"PATH": "/usr/local/bin:/usr/bin:/bin"}

# While the step is prepared, the variables that were looked for and taken not to be given.
unset_variables: set[str] | None = set()
# Those that the preloaded packages took not to be given. The host keeps a run that has one away from their image.
always_unset: set[str] = set()


def _require_utc(zone: str) -> None:
    """Local time is always UTC, so any other `TZ` would give wrong times in silence."""
    if not re.fullmatch(r"(:?(Etc/)?(UTC|GMT)0?)?", zone):
        raise unsupported(f"a local time zone other than UTC (TZ={zone})")


class _Environment(os._Environ[str]):
    @cached_property
    def _data(self) -> dict[bytes, bytes]:
        variables: dict[str, str] = DEFAULTS | json.loads(abi.ask(abi.ENVIRONMENT))
        return {name.encode(): value.encode() for name, value in variables.items()}

    def __getitem__(self, name: str) -> str:
        if unset_variables is None or "_data" in vars(self):
            return super().__getitem__(name)
        unset_variables.add(name)
        return DEFAULTS[name]

    def __setitem__(self, name: str, value: str) -> None:
        if name == "TZ":
            _require_utc(value)
        super().__setitem__(name, value)


def is_preparing() -> bool:
    return unset_variables is not None


def start_guessing() -> None:
    """Forgets the variables that were looked for until now."""
    global unset_variables
    unset_variables = set()
    forget()


def stop_guessing() -> None:
    """From now on, a variable that is looked for is asked of the host."""
    global unset_variables
    unset_variables = None
    forget()


def has_guessed() -> bool:
    """Whether a variable has since been looked for that a run may be given."""
    return not always_unset.issuperset(unset_variables or ())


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
