"""Waits on the host's connections."""

from typing import Any

from _stepbox.net import readiness


def apply(module: Any) -> None:
    vars(module).update({name: value for name, value in vars(readiness).items() if name.startswith("POLL")})
    # `selectors` keeps it in a class, where a function would become a method.
    module.select = staticmethod(readiness.select)
    module.poll = readiness.Poll
