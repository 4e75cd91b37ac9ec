"""Runs programs, one at a time or on all cores, and shows progress."""

import math
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from errors import BuildError

PROGRESS_LINES = 10
SHOWN_LINES = 20


def report(package: str, message: str) -> None:
    print(f"{package}: {message}", file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    folder: Path | None = None
    # Added to the environment of this process.
    environment: Mapping[str, str] = field(default_factory=dict)

    def run(self, purpose: str) -> str:
        """Returns the standard output. `purpose` completes the words "cannot ..." in an error."""
        arguments = [str(argument) for argument in self.arguments]
        try:
            result = subprocess.run(
                arguments,
                cwd=self.folder,
                env={**os.environ, **self.environment},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
        except OSError as error:
            raise BuildError(f"cannot {purpose}: {arguments[0]}: {error.strerror}") from error
        if result.returncode == 0:
            return result.stdout
        if result.returncode < 0:
            ending = f"was ended by signal {-result.returncode}, perhaps for want of memory"
        else:
            ending = f"exited with status {result.returncode}"
        output = (result.stderr.strip() or result.stdout.strip()).splitlines()[-SHOWN_LINES:]
        raise BuildError("\n  ".join([f"cannot {purpose}: `{shlex.join(arguments[:3])} ...` {ending}", *output]))


def run_all(package: str, activity: str, commands: Mapping[str, Command]) -> None:
    """Starts `commands`, which are keyed by purpose, in their order. The first failure stops the rest from starting."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    report(package, f"{activity} 0/{len(commands)}")
    with ThreadPoolExecutor(cores or 1) as pool:
        futures = [pool.submit(command.run, purpose) for purpose, command in commands.items()]
        try:
            for count, future in enumerate(as_completed(futures), start=1):
                future.result()
                if count % math.ceil(len(commands) / PROGRESS_LINES) == 0:
                    report(package, f"{activity} {count}/{len(commands)}")
        finally:
            pool.shutdown(cancel_futures=True)
