"""No program can be started."""

from typing import Any

from _stepbox.missing import refusal


def apply(module: Any) -> None:
    module.Popen.__init__ = refusal("starting a program (subprocess)")
