"""Names the ways to start a program, which WASI leaves out, so that using one says why it fails."""

from typing import Any

from _stepbox.missing import refusal


def apply(module: Any) -> None:
    for name in ("system", "popen", "execv", "execve"):
        setattr(module, name, refusal(f"starting a program (os.{name})"))
