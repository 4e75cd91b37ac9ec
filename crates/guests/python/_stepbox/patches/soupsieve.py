"""Compiles the selector grammar into the image. Otherwise each run's first `select` takes a fifth of a second."""

from typing import Any

from _stepbox import environment


def apply(module: Any) -> None:
    if environment.is_preparing():
        module.compile("a.b#c > d[e='f']:not(g):nth-child(2), h i")
