"""Keeps the sum and the product of an array from overflowing where they would not on a 64-bit machine."""

from typing import Any

from _stepbox.wide_integers import widened


def apply(module: Any) -> None:
    module._sum = widened(module._sum)
    module._prod = widened(module._prod)
