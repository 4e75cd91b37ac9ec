"""Lets `ProcessPoolExecutor` be imported, so that only a step that makes one fails."""

from typing import Any

from _stepbox.missing import refusal


def apply(module: Any) -> None:
    members = {"__init__": refusal("concurrent.futures.ProcessPoolExecutor")}
    module.ProcessPoolExecutor = type("ProcessPoolExecutor", (module.Executor,), members)
