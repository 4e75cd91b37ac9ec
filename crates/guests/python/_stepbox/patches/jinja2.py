"""Compiles the default lexer into the image. Jinja shares it between environments."""

from typing import Any

from _stepbox import environment


def apply(module: Any) -> None:
    if environment.is_preparing():
        module.Environment().parse("")
