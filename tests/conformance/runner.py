"""What the runners share: their common flags, one `stepbox run`, and the floor."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

STEPS = Path(__file__).resolve().parent / "steps"


class SetCompile(argparse.Action):
    """Sets the variable that every `stepbox run` inherits."""

    def __call__(self, parser: object, namespace: Any, values: object, option_string: object = None) -> None:
        namespace.compile = values
        os.environ["STEPBOX_COMPILE"] = str(values)


def parser(description: str | None, folder: str) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("stepbox", type=Path, help="the stepbox binary")
    flags.add_argument("folder", type=Path, help=folder)
    flags.add_argument("--floor", type=int, default=1, help="fail if fewer tests pass")
    flags.add_argument("--compile", choices=("auto", "never", "always"), action=SetCompile, help="as for stepbox")
    return flags


def run(stepbox: Path, step: Path, arguments: dict[str, object], *flags: str) -> dict[str, Any]:
    """The record of one run, which has no network."""
    program = str(stepbox.absolute())
    command = [program, "run", str(step), "--workspace", str(step.parent), "--json", "--args", "-", *flags]
    done = subprocess.run(command, input=json.dumps(arguments).encode(), capture_output=True, check=False)
    if not done.stdout:
        sys.exit(f"stepbox gave no record (exit code {done.returncode}): {done.stderr.decode(errors='replace')}")
    record: dict[str, Any] = json.loads(done.stdout)
    return record


def describe(error: dict[str, Any]) -> str:
    """A record's error, on one line."""
    return " ".join(f"({error['kind']}) {error['name']}: {error['message']}".split())[:300]


def conclude(passed: int, failed: int, skipped: int, floor: int) -> None:
    share = passed / max(passed + failed + skipped, 1)
    print(f"\n{passed} passed, {failed} failed, {skipped} skipped: {share:.1%} of all passed")
    if passed < floor:
        sys.exit(f"{passed} passed, which is below the floor of {floor}")
