"""Keeps `sum`, `prod` and their running forms from overflowing where they would not on a 64-bit machine."""

from typing import Any

from _stepbox.wide_integers import widened


def apply(module: Any) -> None:
    for name in ("sum", "prod", "cumsum", "cumprod"):
        dispatch = module.array_function_dispatch(getattr(module, f"_{name}_dispatcher"), verify=False)
        setattr(module, name, dispatch(widened(getattr(module, name).__wrapped__)))
