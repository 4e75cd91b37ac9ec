"""Adds `tools`."""

from typing import Any

from _stepbox.tools import Tools


def apply(module: Any) -> None:
    module.tools = Tools()
