"""What a recipe is given."""

from dataclasses import dataclass
from pathlib import Path

from compiler import Compiler
from downloads import Pip


@dataclass(frozen=True)
class Context:
    version: str
    # The unpacked source package.
    source: Path
    # Holds the wheels that will be installed beside the one that is built.
    wheels: Path
    work: Path
    pip: Pip
    compiler: Compiler
