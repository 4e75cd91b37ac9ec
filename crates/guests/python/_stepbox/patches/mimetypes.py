"""The system's tables of types do not exist, and a package that looked for them would lose its place in the image."""

from typing import Any


def apply(module: Any) -> None:
    module.knownfiles.clear()
